import { useQuery } from "@tanstack/react-query";
import { Pencil, Plus, Trash2, Users } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { switchTeam } from "../api/team";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { plural } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { ConfirmByName } from "./ConfirmByName";
import { type Team, teamsQuery } from "./queries";

export function Teams() {
  const me = useMe();
  const teams = useQuery(teamsQuery);
  const [adding, setAdding] = useState(false);

  async function add(entries: Entries) {
    await api.POST("/api/v1/teams", { body: { name: entries.text("name") } });
    await refresh("teams");
  }

  return (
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
