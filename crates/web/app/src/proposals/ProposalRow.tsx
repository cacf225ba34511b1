import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";

import { cache } from "../api/cache";
import { api } from "../api/client";
import type { components } from "../api/schema";
import { diffLines } from "../conversation/diff";
import { Button } from "../ui/Button";
import { DiffRow } from "../ui/DiffRow";
import { Disclosure } from "../ui/Disclosure";
import { FailureNote } from "../ui/FailureNote";
import { Foreign } from "../ui/Foreign";
import { type Badge, Row } from "../ui/layout";
import type { Proposal } from "./queries";

const kinds: Record<Proposal["kind"], string> = {
  cheaper_model: "Cheaper model",
  unused_grant: "Unused grant",
  failing_schedule: "Failing schedule",
  repeated_calls: "Repeated calls",
  duplicate_notes: "Duplicate notes",
};

const states: Record<Proposal["state"], Badge | false> = {
  open: false,
  accepted: "Accepted",
  dismissed: { text: "Dismissed", tone: "plain" },
  undone: { text: "Undone", tone: "plain" },
  rejected: { text: "Rejected", tone: "warning" },
};

export function ProposalRow({ proposal }: { proposal: Proposal }) {
  const { id, kind, state, title } = proposal;
  const deciding = useMutation({
    mutationFn: (action: components["schemas"]["ProposalAction"]) =>
      api.POST("/api/v1/proposals/{proposal}/decision", {
        params: { path: { proposal: id } },
        body: { action },
      }),
    // What it has changed may be shown on any page.
    onSuccess: () => cache.invalidateQueries(),
  });
  const choice = (label: string, action: Parameters<typeof deciding.mutate>[0], tone?: "primary") => (
    <Button
      tone={tone}
      busy={deciding.isPending && deciding.variables === action}
      onClick={() => deciding.mutate(action)}
    >
      {label}
    </Button>
  );
  const detail = (
    <div className="mt-1.5 flex flex-col gap-3 pb-1 text-sm/normal">
      {state === "open" || state === "rejected" ? (
        <Grounds proposal={proposal} />
      ) : (
        <Disclosure label="Evidence and change">
          <Grounds proposal={proposal} />
          {state !== "accepted" && <div>{choice("Accept after all", "accept")}</div>}
        </Disclosure>
      )}
      <FailureNote error={deciding.error} />
      {state === "open" && (
        <div className="flex gap-2">
          {choice("Accept", "accept", "primary")}
          {choice("Dismiss", "dismiss")}
        </div>
      )}
      {state === "accepted" && <div>{choice("Undo", "undo")}</div>}
    </div>
  );
  return <Row title={title} badges={[{ text: kinds[kind], tone: "plain" }, states[state]]} detail={detail} />;
}

function Grounds({ proposal: { evidence, links, change, texts } }: { proposal: Proposal }) {
  return (
    <>
      <ul aria-label="Evidence" className="list-disc pl-5">
        {evidence.map((sentence, index) => (
          <li key={index}>
            <Foreign text={sentence} />
          </li>
        ))}
      </ul>
      {links.length > 0 && (
        <p className="flex flex-wrap gap-x-4 gap-y-1">
          {links.map(({ label, page }, index) => (
            <Link key={index} to={page} className="text-accent underline-offset-2 hover:underline">
              <Foreign text={label} />
            </Link>
          ))}
        </p>
      )}
      {change && (
        <p className="text-ink">
          <Foreign text={change} />
        </p>
      )}
      {texts.map((text, index) => (
        <Text key={index} {...text} />
      ))}
    </>
  );
}

/** Whole and unscrolled, so that nobody reaches the buttons without passing all that they would accept. */
function Text({ label, before, after }: Proposal["texts"][number]) {
  return (
    <figure className="overflow-hidden rounded-lg border text-xs/relaxed">
      <figcaption className="border-b px-3 py-1.5 font-medium">
        <Foreign text={label} />
      </figcaption>
      {diffLines(before, after).map(({ sign, text }, index) => (
        <DiffRow key={index} sign={sign}>
          <Foreign text={text} />
        </DiffRow>
      ))}
    </figure>
  );
}
