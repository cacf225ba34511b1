// What several pages read. A query that only one page needs is beside that page.
import { queryOptions } from "@tanstack/react-query";

import { allOf, api } from "./client";

export const agentsQuery = queryOptions({
  queryKey: ["agents"],
  queryFn: () => allOf((query) => api.GET("/api/v1/agents", { params: { query } })),
});

export const modelsQuery = queryOptions({
  queryKey: ["models"],
  queryFn: () => allOf((query) => api.GET("/api/v1/models", { params: { query } })),
});

export const rulesQuery = queryOptions({
  queryKey: ["egress", "rules"],
  queryFn: () => allOf((query) => api.GET("/api/v1/egress/rules", { params: { query } })),
});

export const secretsQuery = queryOptions({
  queryKey: ["secrets"],
  queryFn: () => allOf((query) => api.GET("/api/v1/secrets", { params: { query } })),
});

export const connectorsQuery = queryOptions({
  queryKey: ["connectors"],
  queryFn: () => allOf((query) => api.GET("/api/v1/connectors", { params: { query } })),
});

/** The caps that bind the caller, or for an admin `all` of the team's and the org's. */
export function budgetsQuery(all: boolean) {
  return queryOptions({
    queryKey: ["budgets", all],
    queryFn: () => allOf((page) => api.GET("/api/v1/budgets", { params: { query: { ...page, all } } })),
  });
}
