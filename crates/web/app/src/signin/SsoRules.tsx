import { useQuery } from "@tanstack/react-query";
import { Plus, Users } from "lucide-react";
import { useState } from "react";

import { grantableRoles, roleSummaries } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { Role } from "../api/types";
import { teamsQuery } from "../orgs/queries";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { SelectField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { capitalise } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Segments } from "../ui/Segments";
import type { SsoRule } from "./queries";

const kindNames = { group: "Group", domain: "Email domain" };
const kinds = (["group", "domain"] as const).map((value) => ({ value, label: kindNames[value] }));

async function remove(id: string) {
  await api.DELETE("/api/v1/sso/rules/{sso_rule}", { params: { path: { sso_rule: id } } });
  await refresh("sso");
}

export function SsoRules({ rules }: { rules: SsoRule[] }) {
  const [adding, setAdding] = useState(false);
  const empty = (
    <Empty icon={Users} title="Nobody is let in yet">
      Add a rule that gives a group, or an email domain, a role in a team.
    </Empty>
  );
  return (
    <Section
      title="Who is let in"
      lead="In each team a person gets the highest role that a rule gives them. A change reaches members at their next check."
      action={
        <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
          Add rule
        </Button>
      }
    >
      <Rows empty={empty}>
        {rules.map(({ id, kind, value, team, role }) => (
          <Row
            key={id}
            title={value}
            badges={[{ text: kindNames[kind], tone: "plain" }]}
            detail={role === "owner" ? "Owner of the org" : `${capitalise(role)} in the team “${team}”`}
          >
            <RemoveButton
              subject={`the rule for ${value}`}
              consequence="Its people lose what it gave them, and are signed out if no other rule names them. Their files stay."
              onRemove={() => remove(id)}
            />
          </Row>
        ))}
      </Rows>
      {adding && <RuleDialog onClose={() => setAdding(false)} />}
    </Section>
  );
}

function RuleDialog({ onClose }: { onClose: () => void }) {
  const me = useMe();
  const { data: teams } = useQuery(teamsQuery);
  const [kind, setKind] = useState<SsoRule["kind"]>("group");
  const [team, setTeam] = useState(me.team);
  const [role, setRole] = useState<Role>("member");

  async function add(entries: Entries) {
    await api.POST("/api/v1/sso/rules", { body: { kind, value: entries.text("value"), team, role } });
    await refresh("sso");
  }

  const hint =
    kind === "group"
      ? "Exactly as the provider writes it, which may be an id."
      : "Such as example.com, without its subdomains. It counts only if the provider has verified the address.";
  return (
    <FormDialog title="New rule" submit="Add rule" onSubmit={add} onClose={onClose}>
      <Segments label="Kind" options={kinds} value={kind} onChange={setKind} />
      <TextField
        label={kind === "group" ? "Group name" : "Domain"}
        name="value"
        hint={hint}
        required
        {...verbatim}
      />
      <SelectField label="Team" value={team} onChange={({ target }) => setTeam(target.value)}>
        {(teams?.map(({ name }) => name) ?? [team]).map((name) => (
          <option key={name}>{name}</option>
        ))}
      </SelectField>
      <SelectField
        label="Role"
        hint={roleSummaries[role]}
        value={role}
        onChange={({ target }) => setRole(target.value as Role)}
      >
        {grantableRoles(me).map((name) => (
          <option key={name} value={name}>
            {capitalise(name)}
          </option>
        ))}
      </SelectField>
    </FormDialog>
  );
}
