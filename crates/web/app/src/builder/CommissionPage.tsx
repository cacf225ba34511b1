import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { ReportView } from "../evaluations/ReportView";
import { Button, buttonStyle } from "../ui/Button";
import { Confirm, Dialog } from "../ui/Dialog";
import { Disclosure } from "../ui/Disclosure";
import { Foreign } from "../ui/Foreign";
import { RemoveButton, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { Progress } from "./Progress";
import { Part, Proposal, Source } from "./Proposal";
import { about, type Commission, type CommissionDetails, commissionQuery, hasEnded } from "./queries";
import { WordsForm } from "./WordsForm";

export function CommissionPage() {
  const { id = "" } = useParams({ strict: false });
  return <Loaded query={useQuery(commissionQuery(id))}>{(details) => <Details details={details} />}</Loaded>;
}

function Details({ details }: { details: CommissionDetails }) {
  const { commission, cases, rewrites, drafts, most_drafts, proposal } = details;
  const last = drafts.at(-1);
  const earlier = proposal ? drafts.slice(0, -1) : drafts;
  return (
    <Section
      title={commission.by_agent ? "Your agent asked" : "You asked"}
      lead={<Foreign text={commission.request} />}
    >
      <Progress commission={commission} />
      {commission.state === "cancelled" && <Note tone="warning">Cancelled. Nothing of it runs.</Note>}
      {rewrites > 0 && (
        <Note tone="warning">
          The Builder tried to change the cases after its first draft, and was refused.
        </Note>
      )}
      {proposal && last ? (
        <Proposal
          key={proposal.digest}
          commission={commission}
          proposal={proposal}
          draft={last}
          cases={cases ?? ""}
        />
      ) : (
        cases && (
          <Disclosure label={last ? "The cases, frozen" : "The cases so far"}>
            <Source text={cases} />
          </Disclosure>
        )
      )}
      {earlier.length > 0 && (
        <Part title={proposal ? "Earlier drafts" : "Drafts"}>
          {earlier.map(({ number, text, report }) => {
            const passed = report?.results.filter(({ verdict }) => verdict === "passed").length;
            const outcome = report ? `${passed} of ${report.results.length} cases passed` : "not tested yet";
            return (
              <Disclosure key={number} label={`Draft ${number} of at most ${most_drafts}: ${outcome}`}>
                {report && <ReportView report={report} />}
                <Source text={text} />
              </Disclosure>
            );
          })}
        </Part>
      )}
      <Actions commission={commission} />
    </Section>
  );
}

function Actions({ commission }: { commission: Commission }) {
  const { state, origin, conversation } = commission;
  const navigate = useNavigate();
  const [open, setOpen] = useState<"revise" | "cancel">();
  const close = () => setOpen(undefined);
  const cancel = state === "proposed" ? "Decline" : "Stop building";
  const link = (id: string | null, label: string) =>
    id && (
      <Link to="/c/$conversation" params={{ conversation: id }} className={buttonStyle("quiet")}>
        {label}
      </Link>
    );
  async function remove() {
    await api.DELETE("/api/v1/commissions/{commission}", about(commission));
    await navigate({ to: "/workshop/builder" });
    await refresh("commissions", "inbox");
  }
  return (
    <div className="flex flex-wrap items-center gap-2 border-t pt-4">
      {!hasEnded(commission) && <Button onClick={() => setOpen("revise")}>Ask for changes</Button>}
      {!hasEnded(commission) && <Button onClick={() => setOpen("cancel")}>{cancel}</Button>}
      {link(conversation, "The Builder’s conversation")}
      {link(origin, "Back to your conversation")}
      {hasEnded(commission) && (
        <RemoveButton
          subject="this commission"
          consequence="Its drafts and the Builder’s conversation are deleted. What you have approved stays."
          onRemove={remove}
        />
      )}
      {open === "revise" && (
        <Dialog
          title="Ask for changes"
          description="The drafts so far are dropped. The Builder may then change the cases, and has all its tries again."
          onClose={close}
        >
          <WordsForm
            label="What should be different?"
            submit="Send"
            onCancel={close}
            onSend={(body) =>
              api
                .POST("/api/v1/commissions/{commission}/revisions", { ...about(commission), body })
                .then(close)
            }
          />
        </Dialog>
      )}
      {open === "cancel" && (
        <Confirm
          title={state === "proposed" ? "Decline this proposal?" : "Stop building?"}
          description="The Builder stops for good, and nothing of its work runs."
          action={cancel}
          onConfirm={() =>
            api
              .POST("/api/v1/commissions/{commission}/cancel", about(commission))
              .then(() => refresh("commissions"))
          }
          onClose={close}
        />
      )}
    </div>
  );
}
