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
