// These only decide what is offered. The server decides what is allowed.
import { queryOptions, useQuery } from "@tanstack/react-query";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import type { Model, ModelRules, Scope } from "../api/types";

export const rulesQuery = queryOptions({
  queryKey: ["model-rules"],
  queryFn: () => bodyOf(api.GET("/api/v1/model-rules")),
});

export const owners: Record<Scope, string> = { org: "Org", team: "Team", agent: "Agent", member: "Only you" };

/** Where the person may add a provider, widest first. */
export function useProviderScopes(): Scope[] {
  const me = useMe();
  const { data: rules } = useQuery(rulesQuery);
  const scopes: (Scope | false | undefined)[] = [
    atLeast(me, "owner") && "org",
    atLeast(me, "admin") && rules?.team_providers && "team",
    rules?.member_providers && "member",
  ];
  return scopes.filter((scope) => typeof scope === "string");
}

/** What a scope may name as its default, as a fallback or as a replacement. */
export function choosable(models: Model[], scope: Scope, rules: ModelRules): Model[] {
  if (scope === "member") return models.filter((model) => rules.member_choice || model.scope === scope);
  return models.filter((model) => model.scope === "org" || model.scope === scope);
}
