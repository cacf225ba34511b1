import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";

import { cache } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { keepSocket } from "../api/socket";
import { aboutRun, type RunDetail } from "./queries";

/** A run, kept up to date while it has not ended. A retry opens it again. */
export function useRun(id: string) {
  const query = useQuery({
    queryKey: ["workflow-run", id],
    queryFn: () => bodyOf(api.GET("/api/v1/workflow-runs/{run}", aboutRun(id))),
    staleTime: 0,
  });
  const isOpen = query.data?.ended_at === null;

  useEffect(() => {
    if (!isOpen) return;
    const queryKey = ["workflow-run", id];
    return keepSocket<RunDetail>(() => `/api/v1/workflow-runs/${id}/socket`, {
      onMessage(run) {
        void cache.cancelQueries({ queryKey }, { revert: false, silent: true });
        cache.setQueryData(queryKey, run);
      },
      onLost: () => void cache.invalidateQueries({ queryKey }),
    });
  }, [id, isOpen]);

  return query;
}
