import { useMutation, useQuery } from "@tanstack/react-query";
import { Lightbulb, ScanSearch } from "lucide-react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { RunningOperations } from "../operations/OperationProgress";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { Checkbox } from "../ui/Field";
import { facts, formatAgo, formatMoment } from "../ui/format";
import { Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { ProposalRow } from "./ProposalRow";
import { optimizerQuery, type Proposal, proposalsQuery } from "./queries";

export function ProposalsPage() {
  const proposals = useQuery(proposalsQuery);
  const reviewing = useMutation({ mutationFn: () => bodyOf(api.POST("/api/v1/optimizer/reviews")) });
  const rowsIn = (...states: Proposal["state"][]) =>
    (proposals.data ?? [])
      .filter(({ state }) => states.includes(state))
      .map((proposal) => <ProposalRow key={proposal.id} proposal={proposal} />);
  const [rejected, decided] = [rowsIn("rejected"), rowsIn("accepted", "dismissed", "undone")];
  const empty = (
    <Empty icon={Lightbulb} title="Nothing to propose">
      A review looks for cheaper models, grants that you never use, failing schedules, repeated tool calls and
      duplicate notes.
    </Empty>
  );
  return (
    <>
      <Section
        title="Proposals"
        lead="The Optimizer reads your history and suggests changes. It makes none unasked, and only you see what it finds."
        action={
          <Button
            tone="primary"
            icon={ScanSearch}
            busy={reviewing.isPending}
            onClick={() => reviewing.mutate()}
          >
            Review now
          </Button>
        }
      >
        <Weekly />
        <FailureNote error={reviewing.error} />
        <RunningOperations
          kinds={["review"]}
          begun={reviewing.data?.id}
          onEnd={() => refresh("proposals", "optimizer")}
        />
        <Loaded query={proposals}>{() => <Rows empty={empty}>{rowsIn("open")}</Rows>}</Loaded>
      </Section>
      {decided.length > 0 && (
        <Section
          title="Decided"
          lead="You can change your mind for 30 days. None of these is proposed again."
        >
          <Rows>{decided}</Rows>
        </Section>
      )}
      {rejected.length > 0 && (
        <Section
          title="Tried and rejected"
          lead="Cheaper models that failed one of your cases, or saved too little."
        >
          <Rows>{rejected}</Rows>
        </Section>
      )}
    </>
  );
}

function Weekly() {
  const { data: status } = useQuery(optimizerQuery);
  const setting = useMutation({
    mutationFn: (weekly: boolean) => api.PUT("/api/v1/optimizer", { body: { weekly } }),
    onSettled: () => refresh("optimizer"),
  });
  if (!status) return null;
  const { weekly, last_at, next_at } = status;
  return (
    <div className="flex flex-col gap-1">
      <Checkbox
        label="Review every week"
        defaultChecked={weekly}
        onChange={(event) => setting.mutate(event.target.checked)}
      />
      <p className="text-[0.8125rem]/normal text-muted">
        {facts(
          last_at && `Last reviewed ${formatAgo(last_at)}`,
          next_at && `Next on ${formatMoment(next_at)}`,
          "Trying cheaper models may cost about $1 of your budget",
        )}
      </p>
      <FailureNote error={setting.error} />
    </div>
  );
}
