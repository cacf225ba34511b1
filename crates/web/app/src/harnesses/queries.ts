import { queryOptions } from "@tanstack/react-query";

import { allOf, api } from "../api/client";

export const harnessesQuery = queryOptions({
  queryKey: ["harnesses"],
  queryFn: () => allOf((query) => api.GET("/api/v1/harnesses", { params: { query } })),
  staleTime: Infinity,
});
