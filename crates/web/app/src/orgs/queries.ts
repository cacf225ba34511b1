import { queryOptions } from "@tanstack/react-query";

import { allOf, api, bodyOf } from "../api/client";
import type { components } from "../api/schema";

type Schemas = components["schemas"];

export type AgentAccess = Schemas["AgentAccess"];
export type MemberImport = Schemas["MemberImport"];
export type MemberStatus = Schemas["MemberStatus"];
export type OrgSummary = Schemas["Org"];
export type Team = Schemas["Team"];

export const orgQuery = queryOptions({
  queryKey: ["org"],
  queryFn: () => bodyOf(api.GET("/api/v1/org")),
});

/** The caller's own. An org has at most a page of them. */
export const teamsQuery = queryOptions({
  queryKey: ["teams"],
  queryFn: () => allOf((query) => api.GET("/api/v1/teams", { params: { query } })),
});

/** The options of a call whose body is a file. */
export function fileBody(file: Blob) {
  return { headers: { "Content-Type": "application/octet-stream" }, body: "", bodySerializer: () => file };
}
