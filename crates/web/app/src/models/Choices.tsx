import { useMutation } from "@tanstack/react-query";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { Model, ModelRules, Scope } from "../api/types";
import { FailureNote } from "../ui/FailureNote";
import { Checkbox, SelectField } from "../ui/Field";
import { Section } from "../ui/layout";
import { ModelOptions } from "./ModelOptions";
import { choosable } from "./scopes";

const DEFAULTS = [
  { scope: "org", role: "owner", label: "The org’s default", none: undefined },
  { scope: "team", role: "admin", label: "The team’s default", none: "As the org has it" },
  { scope: "member", role: "member", label: "Your model", none: "As each agent has it" },
] as const;

export function Defaults({ models, rules }: { models: Model[]; rules: ModelRules }) {
  const me = useMe();
  const choosing = useMutation({
    mutationFn: (body: { scope: Scope; model: string | null }) => api.PUT("/api/v1/default-model", { body }),
    onSuccess: () => refresh("models"),
  });
  const shown = DEFAULTS.filter(
    ({ scope, role }) => atLeast(me, role) && choosable(models, scope, rules).length > 0,
  );
  if (shown.length === 0) return null;

  const current = (scope: Scope) =>
    choosing.isPending && choosing.variables.scope === scope
      ? choosing.variables.model
      : models.find((model) => model.default_of.includes(scope))?.id;
  return (
    <Section title="Defaults" lead="Your own choice comes first, then the agent’s, the team’s and the org’s.">
      <div className="grid gap-4 sm:grid-cols-2">
        {shown.map(({ scope, label, none }) => (
          <SelectField
            key={scope}
            label={label}
            value={current(scope) ?? ""}
            onChange={(event) => choosing.mutate({ scope, model: event.target.value || null })}
          >
            {none && <option value="">{none}</option>}
            <ModelOptions models={choosable(models, scope, rules)} />
          </SelectField>
        ))}
      </div>
      <FailureNote error={choosing.error} />
    </Section>
  );
}

const RULES: [keyof ModelRules, string][] = [
  ["member_choice", "Members may choose among the shared models"],
  ["team_providers", "Admins may add providers for their team"],
  ["member_providers", "Members may add providers of their own"],
];

export function Rules({ rules }: { rules: ModelRules }) {
  const owner = atLeast(useMe(), "owner");
  const changing = useMutation({
    mutationFn: (body: Partial<ModelRules>) => api.PATCH("/api/v1/model-rules", { body }),
    onSuccess: () => refresh("model-rules", "models", "providers"),
  });
  if (!owner) return null;

  const shown = { ...rules, ...(changing.isPending ? changing.variables : {}) };
  return (
    <Section
      title="Rules"
      lead="A provider gets all that is said in a conversation, whatever the internet rules are. Only a member sees their own, and no budget counts its calls."
    >
      <div>
        {RULES.map(([rule, label]) => (
          <Checkbox
            key={rule}
            label={label}
            checked={shown[rule]}
            onChange={(event) => changing.mutate({ [rule]: event.target.checked })}
          />
        ))}
      </div>
      <FailureNote error={changing.error} />
    </Section>
  );
}
