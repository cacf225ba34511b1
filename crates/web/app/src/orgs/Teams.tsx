import { useMutation, useQuery } from "@tanstack/react-query";
import { Bot, Pencil, Plus, Trash2, Users } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { allOf, api, bodyOf } from "../api/client";
import { switchTeam } from "../api/team";
import type { Role } from "../api/types";
import { Row, Rows, Section } from "../settings/layout";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { Select, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { plural } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { ConfirmByName } from "./ConfirmByName";
import { type AgentAccess, type Team, teamsQuery } from "./queries";

export function Teams() {
  const me = useMe();
  const teams = useQuery(teamsQuery);
  const [adding, setAdding] = useState(false);

  async function add(entries: Entries) {
    await api.POST("/api/v1/teams", { body: { name: entries.text("name") } });
    await refresh("teams");
  }

  return (
    <>
      <Section
        title="Teams"
        lead="Each has its own agents, and gives each of its members a role and boxes of their own. Owners are in all."
        action={
          atLeast(me, "owner") && (
            <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
              New team
            </Button>
          )
        }
      >
        <Loaded query={teams}>
          {(all) => (
            <Rows>
              {all.map((team) => (
                <TeamRow key={team.id} team={team} isOnly={all.length === 1} />
              ))}
            </Rows>
          )}
        </Loaded>
        {adding && (
          <FormDialog title="New team" submit="Add team" onSubmit={add} onClose={() => setAdding(false)}>
            <NameField />
          </FormDialog>
        )}
      </Section>
      <AgentRoles />
    </>
  );
}

function NameField({ initial }: { initial?: string }) {
  const hint = "One word. Commands take it as --team.";
  return (
    <TextField
      label="Name"
      name="name"
      hint={hint}
      defaultValue={initial}
      autoComplete="off"
      required
      {...verbatim}
    />
  );
}

function TeamRow({ team, isOnly }: { team: Team; isOnly: boolean }) {
  const me = useMe();
  const [dialog, setDialog] = useState<"rename" | "delete">();
  const close = () => setDialog(undefined);
  const params = { path: { team: team.id } };
  const [isCurrent, isOwner] = [team.name === me.team, atLeast(me, "owner")];

  async function rename(entries: Entries) {
    const { name } = await bodyOf(
      api.PATCH("/api/v1/teams/{team}", { params, body: { name: entries.text("name") } }),
    );
    if (isCurrent) switchTeam(name, location.pathname);
    else await refresh("teams", "members");
  }

  async function remove() {
    await api.DELETE("/api/v1/teams/{team}", { params });
    if (isCurrent) switchTeam("", location.pathname);
    else await refresh("teams", "members");
  }

  return (
    <Row
      title={team.name}
      badges={[isCurrent && "Current"]}
      detail={`${plural(team.members, "member")} · your role: ${team.role}`}
    >
      <Menu
        label={`Actions for ${team.name}`}
        actions={[
          { label: "Members", icon: Users, run: () => switchTeam(team.name, "/settings/members") },
          isOwner && { label: "Rename", icon: Pencil, run: () => setDialog("rename") },
          isOwner &&
            !isOnly && { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
        ]}
      />
      {dialog === "rename" && (
        <FormDialog title={`Rename ${team.name}`} submit="Save" onSubmit={rename} onClose={close}>
          <NameField initial={team.name} />
        </FormDialog>
      )}
      {dialog === "delete" && (
        <ConfirmByName
          name={team.name}
          description="Its agents, conversations and files will be gone for good, and so will the account of everyone who is in no other team."
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}

const audiences: [Role, string][] = [
  ["member", "All members"],
  ["admin", "Admins and owners"],
  ["owner", "Only owners"],
];

function AgentRoles() {
  const me = useMe();
  const agents = useQuery({
    queryKey: ["agents", "access"],
    queryFn: () => allOf((query) => api.GET("/api/v1/agent-access", { params: { query } })),
  });
  const changing = useMutation({
    mutationFn: ({ agent, least_role }: AgentAccess) =>
      api.PUT("/api/v1/agent-access/{agent}", { params: { path: { agent } }, body: { least_role } }),
    onSettled: () => refresh("agents", "boxes"),
  });
  const empty = (
    <Empty icon={Bot} title="No agents">
      Add one under Agents.
    </Empty>
  );
  return (
    <Section
      title={`Who may use the agents of ${me.team}`}
      lead="Whoever loses an agent has their box with it stopped, and keeps its files and conversations."
    >
      <FailureNote error={changing.error} />
      <Loaded query={agents}>
        {(all) => (
          <Rows empty={empty}>
            {all.map(({ agent, least_role }) => (
              <Row key={agent} title={agent} detail="">
                <Select
                  aria-label={`Who may use ${agent}`}
                  className="w-48 shrink-0"
                  value={least_role}
                  disabled={!atLeast(me, least_role)}
                  onChange={({ target }) => changing.mutate({ agent, least_role: target.value as Role })}
                >
                  {audiences.map(([role, label]) => (
                    <option key={role} value={role} disabled={!atLeast(me, role)}>
                      {label}
                    </option>
                  ))}
                </Select>
              </Row>
            ))}
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}
