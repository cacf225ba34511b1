import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { useStill } from "../approvals/useStill";
import { ReportView } from "../evaluations/ReportView";
import { Button } from "../ui/Button";
import { Disclosure } from "../ui/Disclosure";
import { FailureNote } from "../ui/FailureNote";
import { Foreign } from "../ui/Foreign";
import { Note } from "../ui/Note";
import { RightsList } from "../workshop/RightsList";
import { about, type Commission, type CommissionDetails } from "./queries";

interface ProposalProps {
  commission: Commission;
  proposal: NonNullable<CommissionDetails["proposal"]>;
  draft: CommissionDetails["drafts"][number];
  cases: string;
}

export function Proposal({ commission, proposal, draft, cases }: ProposalProps) {
  const { kind, name, summary, text, report } = draft;
  const { outline, rights, replaces, obstacle, digest } = proposal;
  return (
    <section aria-label="Proposal" className="flex flex-col gap-5 rounded-xl border p-4 sm:p-5">
      <header>
        <h3 className="font-semibold wrap-anywhere">
          The {kind} <Foreign text={name} />
        </h3>
        <p className="mt-1 text-sm/relaxed whitespace-pre-wrap wrap-anywhere">
          <span className="text-muted">In the Builder’s words: </span>
          <Foreign text={summary} />
        </p>
      </header>
      <Part title="What it does">
        <ol className="flex list-decimal flex-col gap-1 pl-5 text-sm wrap-anywhere marker:text-muted">
          {outline.map((line, index) => (
            <li key={index}>
              <Foreign text={line} />
            </li>
          ))}
        </ol>
        {/* A skill or an agent is nothing but its text, so that is not folded away. */}
        {kind === "workflow" ? (
          <Disclosure label="Its whole text">
            <Source text={text} />
          </Disclosure>
        ) : (
          <Source text={text} />
        )}
      </Part>
      <Part title="Results">
        {report && <ReportView report={report} />}
        <Disclosure label="The cases, as the Builder wrote them">
          <Source text={cases} />
        </Disclosure>
      </Part>
      {rights && (
        <Part title="All the rights that it gets">
          <RightsList rights={rights} />
        </Part>
      )}
      {replaces && <Note tone="warning">It takes the place of {replaces}.</Note>}
      {obstacle && <Note tone="warning">{obstacle}</Note>}
      {commission.state === "proposed" ? (
        <Approve commission={commission} digest={digest} />
      ) : (
        <Note tone="good">
          You have approved it.{" "}
          {kind === "workflow" && (
            <Link to="/workshop/workflows/$workflow" params={{ workflow: name }} className="underline">
              Open the workflow
            </Link>
          )}
        </Note>
      )}
    </section>
  );
}

/** The Builder decides when a proposal appears, so the button takes no click just after it has. */
function Approve({ commission, digest }: { commission: Commission; digest: string }) {
  const { watched, still, isStill } = useStill();
  const approving = useMutation({
    mutationFn: () =>
      api.POST("/api/v1/commissions/{commission}/approval", { ...about(commission), body: { digest } }),
    onSettled: () => refresh("commissions", "workflows", "schedules", "agents", "library", "suites"),
  });
  return (
    <div ref={watched} className="flex flex-col gap-3">
      <FailureNote error={approving.error} />
      <Button
        tone="primary"
        className="self-start"
        busy={approving.isPending}
        aria-disabled={!still}
        onClick={() => isStill() && !approving.isPending && approving.mutate()}
      >
        Approve
      </Button>
    </div>
  );
}

export function Part({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section aria-label={title} className="flex flex-col gap-2">
      <h4 className="text-sm font-medium">{title}</h4>
      {children}
    </section>
  );
}

export function Source({ text }: { text: string }) {
  return (
    <pre className="rounded-lg bg-sunken px-3 py-2.5 text-xs/relaxed whitespace-break-spaces wrap-anywhere">
      <Foreign text={text.trim()} />
    </pre>
  );
}
