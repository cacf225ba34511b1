import { queryOptions } from "@tanstack/react-query";

import { allOf, api, bodyOf } from "../api/client";
import type { components } from "../api/schema";

export type Checkpoint = components["schemas"]["Checkpoint"];
export type CheckpointStatus = components["schemas"]["CheckpointStatus"];

/** One's own box with an agent, or any that one holds or shares. */
export type WhichBox = { agent: string } | { box_id: string };

/** The timer makes and deletes checkpoints without a word to the page. */
const REFRESH_MS = 10_000;

export const about = ({ id }: Checkpoint) => ({ params: { path: { checkpoint: id } } });

export function checkpointsQuery(which: WhichBox) {
  return queryOptions({
    queryKey: ["checkpoints", which],
    queryFn: async () => {
      const [status, all] = await Promise.all([
        bodyOf(api.GET("/api/v1/checkpoints/status", { params: { query: which } })),
        allOf((page) => api.GET("/api/v1/checkpoints", { params: { query: { ...which, ...page } } })),
      ]);
      return { status, all };
    },
    refetchInterval: REFRESH_MS,
  });
}
