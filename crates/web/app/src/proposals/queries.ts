import { queryOptions } from "@tanstack/react-query";

import { allOf, api, bodyOf } from "../api/client";
import type { components } from "../api/schema";

export type Proposal = components["schemas"]["Proposal"];

export const proposalsQuery = queryOptions({
  queryKey: ["proposals"],
  queryFn: () => allOf((query) => api.GET("/api/v1/proposals", { params: { query } })),
});

export const optimizerQuery = queryOptions({
  queryKey: ["optimizer"],
  queryFn: () => bodyOf(api.GET("/api/v1/optimizer")),
});
