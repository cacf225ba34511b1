import { useInfiniteQuery } from "@tanstack/react-query";
import { ListChecks } from "lucide-react";
import { useState } from "react";

import { api, bodyOf } from "../api/client";
import type { Operation } from "../api/types";
import { byCursor, PagedRows } from "../records/PagedRows";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { Foreign } from "../ui/Foreign";
import { facts, formatAgo, formatMoment } from "../ui/format";
import { Row, Section } from "../ui/layout";
import { OperationProgress } from "./OperationProgress";
import { amountOf, stateBadges, titleOf } from "./words";

const RUNNING_MS = 1_000;
const IDLE_MS = 5_000;

export function Operations() {
  const query = useInfiniteQuery({
    ...byCursor,
    queryKey: ["operations", "list"],
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(api.GET("/api/v1/operations", { params: { query: { cursor } } })),
    refetchInterval: ({ state }) =>
      state.data?.pages[0]?.items.some((it) => it.state === "running") ? RUNNING_MS : IDLE_MS,
  });
  const empty = (
    <Empty icon={ListChecks} title="Nothing has run lately">
      Save a checkpoint of your box, and it is listed here with its progress.
    </Empty>
  );
  return (
    <Section
      title="Operations"
      lead="Slow work on your boxes and on images, from the last 30 days. It goes on if you leave the page."
    >
      <PagedRows query={query} empty={empty}>
        {(operation) => <OperationRow key={operation.id} operation={operation} />}
      </PagedRows>
    </Section>
  );
}

function OperationRow({ operation }: { operation: Operation }) {
  const [open, setOpen] = useState(false);
  const { state, started_at: startedAt, started_by: startedBy, agent, summary, fault, step } = operation;
  const title = titleOf(operation);
  const detail = (
    <>
      <p>
        <time dateTime={startedAt} title={formatMoment(startedAt)}>
          {formatAgo(startedAt)}
        </time>
        {" · "}
        {facts(agent, `by ${startedBy ?? "Rowhouse"}`)}
      </p>
      <p>
        <Foreign text={summary ?? fault?.cause ?? facts(step, amountOf(operation))} />
      </p>
    </>
  );
  return (
    <Row title={title} badges={[stateBadges[state]]} detail={detail}>
      <Button aria-label={`Open ${title}`} onClick={() => setOpen(true)}>
        Open
      </Button>
      {open && (
        <Dialog title={title} wide onClose={() => setOpen(false)}>
          <OperationProgress id={operation.id} />
        </Dialog>
      )}
    </Row>
  );
}
