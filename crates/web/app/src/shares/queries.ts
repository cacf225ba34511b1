import { queryOptions } from "@tanstack/react-query";

import { allOf, api, bodyOf } from "../api/client";
import type { components } from "../api/schema";

type Schemas = components["schemas"];

export type Share = Schemas["Share"];
export type SharedView = Schemas["SharedView"];
export type ShareReach = Schemas["ShareReach"];
export type ShareRules = Schemas["ShareRules"];

/** The caller's own, or for an admin `all` of the team's. */
export function sharesQuery(all = false) {
  return queryOptions({
    queryKey: ["shares", all],
    queryFn: () => allOf((page) => api.GET("/api/v1/shares", { params: { query: { ...page, all } } })),
  });
}

export const shareRulesQuery = queryOptions({
  queryKey: ["share-rules"],
  queryFn: () => bodyOf(api.GET("/api/v1/share-rules")),
});
