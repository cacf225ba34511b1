import { queryOptions } from "@tanstack/react-query";

import { allOf, api } from "../api/client";
import type { components } from "../api/schema";

export type Project = components["schemas"]["Project"];

export const projectsQuery = queryOptions({
  queryKey: ["projects"],
  queryFn: () => allOf((query) => api.GET("/api/v1/projects", { params: { query } })),
});
