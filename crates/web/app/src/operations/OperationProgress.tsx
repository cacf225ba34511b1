import { useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api } from "../api/client";
import { Failure } from "../api/failure";
import type { Operation } from "../api/types";
import { Button } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { Foreign } from "../ui/Foreign";
import { Loading } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { OperationLog } from "./OperationLog";
import { useOperation } from "./useOperation";
import { amountOf, titleOf } from "./words";

const POLL_MS = 5_000;

interface OperationProgressProps {
  id: string;
  /** Called once, however it has ended. */
  onEnd?: (operation: Operation) => unknown;
}

/** An operation as it runs, and then its result or fault. */
export function OperationProgress({ id, onEnd }: OperationProgressProps) {
  const { operation, events, error } = useOperation(id);
  const told = useRef("");
  useEffect(() => {
    if (!operation || operation.state === "running" || told.current === operation.id) return;
    told.current = operation.id;
    void refresh("operations");
    onEnd?.(operation);
  }, [operation, onEnd]);

  if (!operation) return error ? <FailureNote error={error} /> : <Loading />;
  return (
    <div role="group" aria-label={titleOf(operation)} className="flex min-w-0 flex-col gap-2">
      {operation.fault && (
        <p className="text-sm font-medium wrap-anywhere">
          <Foreign text={titleOf(operation)} />
        </p>
      )}
      {operation.state === "running" ? <Running operation={operation} /> : <Ended operation={operation} />}
      {operation.state === "running" && <FailureNote error={error} />}
      <OperationLog events={events} />
    </div>
  );
}

function Running({ operation }: { operation: Operation }) {
  const { id, step, done_bytes: done, total_bytes: total } = operation;
  const cancelling = useMutation({
    mutationFn: () =>
      api.POST("/api/v1/operations/{operation}/cancel", { params: { path: { operation: id } } }),
  });
  const percent = done !== null && total ? Math.floor((100 * done) / total) : undefined;
  return (
    <>
      <div className="flex items-center gap-3">
        <div className="min-w-0 grow text-sm wrap-anywhere">
          <p className="font-medium">
            <Foreign text={titleOf(operation)} />
          </p>
          <p className="flex flex-wrap justify-between gap-x-3 text-muted">
            <span role="status">
              <Foreign text={step || "Starting"} />
            </span>
            <span className="tabular-nums">{amountOf(operation)}</span>
          </p>
        </div>
        {operation.cancellable && (
          <Button busy={cancelling.isPending || operation.cancelling} onClick={() => cancelling.mutate()}>
            Cancel
          </Button>
        )}
      </div>
      <div
        role="progressbar"
        aria-label="Progress"
        aria-valuenow={percent}
        className="h-1.5 overflow-hidden rounded-full bg-wash"
      >
        <div
          className={
            percent === undefined
              ? "h-full animate-pulse bg-accent/40"
              : "h-full bg-accent transition-[width]"
          }
          style={{ width: `${percent ?? 100}%` }}
        />
      </div>
      <FailureNote error={cancelling.error} />
    </>
  );
}

function Ended({ operation: { state, summary, fault } }: { operation: Operation }) {
  if (!fault) return <Note tone="good">{summary}</Note>;
  if (state === "cancelled") return <Note tone="warning">{fault.cause}</Note>;
  return <FailureNote error={new Failure(fault.cause, fault.remedy)} />;
}

interface RunningOperationsProps extends Pick<OperationProgressProps, "onEnd"> {
  kinds: Operation["kind"][];
  boxId?: string;
  /** One that this page has just begun, which may end before any list has it. */
  begun?: string;
}

/** The operations of these kinds that run, wherever they were begun. One that ends stays until another begins. */
export function RunningOperations({ kinds, boxId, begun, onEnd }: RunningOperationsProps) {
  const { data = [] } = useQuery({
    queryKey: ["operations", "running", boxId],
    queryFn: () =>
      allOf((page) =>
        api.GET("/api/v1/operations", { params: { query: { ...page, state: "running", box: boxId } } }),
      ),
    staleTime: 0,
    gcTime: 0,
    refetchInterval: POLL_MS,
  });
  const running = data.filter(({ kind }) => kinds.includes(kind)).map(({ id }) => id);
  const [{ shown, seen }, setKnown] = useState({ shown: [] as string[], seen: new Set<string>() });
  const fresh = [...new Set(begun ? [begun, ...running] : running)].filter((id) => !seen.has(id));
  if (fresh.length > 0) {
    setKnown({
      shown: [...fresh, ...shown.filter((id) => running.includes(id))],
      seen: new Set([...seen, ...fresh]),
    });
  }
  return shown.map((id) => (
    <div key={id} className="rounded-xl border p-4">
      <OperationProgress id={id} onEnd={onEnd} />
    </div>
  ));
}
