import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";

import { cache } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { keepSocket } from "../api/socket";
import type { OperationFrame } from "../api/types";

export type OperationEvent = Extract<OperationFrame, { seq: number }>;

/** As many as the server keeps. */
const KEPT_LINES = 1_000;
const NO_EVENTS: OperationEvent[] = [];

/** An operation with its steps and log, kept up to date until it ends. */
export function useOperation(id: string) {
  const [log, setLog] = useState({ id, events: NO_EVENTS });
  const { data: operation, error } = useQuery({
    queryKey: ["operation", id],
    queryFn: () => bodyOf(api.GET("/api/v1/operations/{operation}", { params: { path: { operation: id } } })),
  });

  useEffect(() => {
    const queryKey = ["operation", id];
    let events = NO_EVENTS;
    const stop = keepSocket<OperationFrame>(
      () => `/api/v1/operations/${id}/socket?after=${events.at(-1)?.seq ?? 0}`,
      {
        onMessage(frame) {
          if (frame.type !== "operation") {
            const kept = events.filter(({ type, seq }) => type === "step" || seq > frame.seq - KEPT_LINES);
            events = [...kept, frame];
            setLog({ id, events });
            return;
          }
          // An answer that is still on its way would be older.
          void cache.cancelQueries({ queryKey }, { revert: false, silent: true });
          cache.setQueryData(queryKey, frame.operation);
          if (frame.operation.state !== "running") stop();
        },
        // A socket does not say why it was refused.
        onLost: () => void cache.invalidateQueries({ queryKey }),
      },
    );
    return stop;
  }, [id]);

  return { operation, error, events: log.id === id ? log.events : NO_EVENTS };
}
