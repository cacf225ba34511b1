import { useMutation } from "@tanstack/react-query";
import { Blocks, Cloud, Globe, KeyRound, type LucideIcon, Wrench } from "lucide-react";
import { useId, useState } from "react";

import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { Approval, Decision } from "../api/types";
import { holderName, isOfWorkbench } from "../console/holders";
import { HoldNote } from "../guardian/HoldNote";
import { Opinion } from "../guardian/Opinion";
import { Button } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { Checkbox } from "../ui/Field";
import { Foreign } from "../ui/Foreign";
import { facts, formatAgo, formatHost } from "../ui/format";
import { RequestDetails } from "./RequestDetails";
import { useStill } from "./useStill";

/** `lasting` is what an answer for an hour or for always covers, which is more than the request shown. */
const kinds: Record<Approval["kind"], { icon: LucideIcon; wish: string; lasting: string }> = {
  host: { icon: Globe, wish: "reach", lasting: "every request to this host" },
  secret: { icon: KeyRound, wish: "use the secret", lasting: "every use of this secret on its hosts" },
  connector: { icon: Blocks, wish: "call", lasting: "this tool with any arguments" },
  tool: { icon: Wrench, wish: "use the tool", lasting: "this tool with any arguments" },
  gateway: { icon: Cloud, wish: "have the model’s provider use", lasting: "every such model call" },
};

const labels: Record<Decision, string> = {
  once: "Allow once",
  hour: "For an hour",
  always: "Always",
  deny: "Deny",
};

export function ApprovalCard({ approval }: { approval: Approval }) {
  const { member, agent, connector, workflow, kind, host, port, count, waiting } = approval;
  const { icon: Icon, wish } = kinds[kind];
  const subject = kind === "host" && host ? formatHost(host, port) : approval.subject;
  const title = useId();
  const mine = useMe().name === member;

  return (
    <section
      aria-labelledby={title}
      className="@container flex animate-appear flex-col gap-3 rounded-xl border border-accent/50 bg-raised p-3.5 text-sm shadow-soft"
    >
      <header className="flex gap-3">
        <span className="grid size-9 shrink-0 place-items-center rounded-lg bg-accent-wash text-accent">
          <Icon />
        </span>
        <div className="min-w-0">
          <h2 id={title} className="wrap-anywhere">
            {asker(approval)} wants to {wish}{" "}
            <strong className="font-semibold">
              <Foreign text={subject} />
            </strong>
          </h2>
          <p className="mt-0.5 text-xs text-muted">
            {facts(
              approval.shared ? `In ${holderName(member)}` : !mine && `For ${member}`,
              (connector ?? workflow) && `With ${agent}`,
              waiting ? "Waiting for an answer" : `Went unanswered ${formatAgo(approval.asked_at)}`,
              count > 1 && `asked ${count} times`,
            )}
          </p>
        </div>
      </header>
      {approval.guardian && <HoldNote hold={approval.guardian} />}
      <RequestDetails approval={approval} />
      {mine && (approval.guardian ?? approval.review) && <Opinion approval={approval} />}
      {approval.can_decide ? (
        <Answers approval={approval} />
      ) : (
        <p className="text-muted">An admin has to decide this. It is on their Approvals page.</p>
      )}
    </section>
  );
}

function asker(approval: Approval) {
  if (approval.connector) return `The connector ${approval.connector}`;
  if (approval.workflow) return `The workflow ${approval.workflow}`;
  return isOfWorkbench(approval) ? "The workbench" : approval.agent;
}

function covered(approval: Approval) {
  const { kind, host, guardian, shared, agent } = approval;
  if (guardian) {
    const what = host
      ? `all that this secret sends to ${host.replace(/^api\.(?=.*\.)/, "")} and its API`
      : kinds[kind].lasting;
    return shared ? what : `${what}. An hour is for this box, and always for all of its member’s`;
  }
  const where = `, from every box of ${isOfWorkbench(approval) ? "the team" : agent}: members’ own too`;
  return kinds[kind].lasting + (shared ? where : "");
}

function Answers({ approval }: { approval: Approval }) {
  const { id, choices, can_widen } = approval;
  const { watched, still, isStill } = useStill();
  const [anyHost, setAnyHost] = useState(false);
  const deciding = useMutation({
    mutationFn: (decision: Decision) =>
      api.POST("/api/v1/approvals/{approval}/decision", {
        params: { path: { approval: id } },
        body: { decision, any_host: anyHost && (decision === "hour" || decision === "always") },
      }),
    onSettled: () => refresh("approvals", "egress", "policies", "guardian"),
  });

  const answer = (decision: Decision) => (
    <Button
      key={decision}
      tone={decision === "once" ? "primary" : "plain"}
      className={decision === "deny" ? "@md:ml-auto" : undefined}
      busy={deciding.isPending && deciding.variables === decision}
      disabled={anyHost && decision === "once"}
      aria-disabled={!still}
      onClick={() => isStill() && !deciding.isPending && deciding.mutate(decision)}
    >
      {labels[decision]}
    </Button>
  );
  return (
    <>
      <div ref={watched} className="flex flex-col gap-2">
        <div className="grid grid-cols-2 gap-2 @md:flex">
          {choices.map(answer)}
          {answer("deny")}
        </div>
        {can_widen && (
          <Checkbox
            label="For any public host, not only this one"
            checked={anyHost}
            aria-disabled={!still}
            onChange={() => isStill() && setAnyHost(!anyHost)}
          />
        )}
        {choices.some((choice) => choice !== "once") && (
          <p className="text-xs text-muted">
            An hour or always covers {anyHost ? "every request to any public host" : covered(approval)}.
          </p>
        )}
      </div>
      <FailureNote error={deciding.error} />
    </>
  );
}
