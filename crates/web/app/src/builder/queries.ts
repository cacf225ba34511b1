import { queryOptions } from "@tanstack/react-query";

import { allOf, api, bodyOf } from "../api/client";
import type { components } from "../api/schema";

export type Commission = components["schemas"]["Commission"];
export type CommissionDetails = components["schemas"]["CommissionDetails"];

/** Nothing announces the Builder's steps. One that waits for its member can still be answered elsewhere. */
const BUSY_REFRESH_MS = 1_000;
const WAITING_REFRESH_MS = 10_000;

export const about = ({ id }: { id: string }) => ({ params: { path: { commission: id } } });

export const hasEnded = ({ state }: Commission) => state === "approved" || state === "cancelled";

export const isBusy = ({ state, question }: Commission) =>
  state === "testing" || (state === "working" && question === null);

function pace(all: Commission[]) {
  return all.some(isBusy) ? BUSY_REFRESH_MS : !all.every(hasEnded) && WAITING_REFRESH_MS;
}

/** With a conversation, those that came from it or are worked on in it. */
export function commissionsQuery(conversation?: string) {
  return queryOptions({
    queryKey: ["commissions", { conversation }],
    queryFn: () =>
      allOf((page) => api.GET("/api/v1/commissions", { params: { query: { ...page, conversation } } })),
    refetchInterval: ({ state }) => pace(state.data ?? []),
  });
}

export function commissionQuery(id: string) {
  return queryOptions({
    queryKey: ["commissions", id],
    queryFn: () => bodyOf(api.GET("/api/v1/commissions/{commission}", about({ id }))),
    refetchInterval: ({ state }) => pace(state.data ? [state.data.commission] : []),
    staleTime: 0,
  });
}
