import { useInfiniteQuery } from "@tanstack/react-query";
import { Plus, Trash2, UserPlus } from "lucide-react";
import { useState } from "react";

import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import type { Invitation } from "../api/types";
import { byCursor } from "../records/PagedRows";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { TextField, verbatim } from "../ui/Field";
import { Foreign } from "../ui/Foreign";
import type { Entries } from "../ui/Form";
import { plural } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { MoreRows } from "../ui/MoreRows";
import { ConfirmByName } from "./ConfirmByName";
import { InviteLink } from "./invitations";
import type { OrgSummary } from "./queries";

const word = { autoComplete: "off", required: true, ...verbatim };

/** For the operator. */
export function AllOrgs() {
  const [adding, setAdding] = useState(false);
  const [invitation, setInvitation] = useState<Invitation>();
  const orgs = useInfiniteQuery({
    queryKey: ["orgs"],
    queryFn: ({ pageParam: cursor }) => bodyOf(api.GET("/api/v1/orgs", { params: { query: { cursor } } })),
    ...byCursor,
  });

  async function show(made: Invitation) {
    await refresh("orgs");
    setInvitation(made);
  }

  async function add(entries: Entries) {
    const body = { name: entries.text("name"), owner: entries.text("owner") };
    await show((await bodyOf(api.POST("/api/v1/orgs", { body }))).invitation);
  }

  return (
    <Section
      title="All orgs"
      lead="They share this server and cannot see each other. Only you, as its operator, see this list."
      action={
        <Button icon={Plus} onClick={() => setAdding(true)}>
          New org
        </Button>
      }
    >
      <Loaded query={orgs}>
        {({ pages }) => (
          <>
            <Rows>
              {pages.flatMap(({ items }) =>
                items.map((org) => <OrgRow key={org.id} org={org} onInvited={show} />),
              )}
            </Rows>
            <MoreRows query={orgs} />
          </>
        )}
      </Loaded>
      {adding && !invitation && (
        <FormDialog title="New org" submit="Add org" onSubmit={add} onClose={() => setAdding(false)}>
          <TextField label="Name" name="name" hint="One word, which cannot be changed later." {...word} />
          <TextField label="First owner" name="owner" hint="You get an invite link to send them." {...word} />
        </FormDialog>
      )}
      {invitation && <InviteLink invitation={invitation} onClose={() => setInvitation(undefined)} />}
    </Section>
  );
}

function OrgRow({
  org,
  onInvited,
}: {
  org: OrgSummary;
  onInvited: (invitation: Invitation) => Promise<void>;
}) {
  const isOwn = useMe().org === org.name;
  const [dialog, setDialog] = useState<"invite" | "delete">();
  const close = () => setDialog(undefined);
  const params = { path: { org: org.id } };

  async function invite(entries: Entries) {
    await onInvited(
      await bodyOf(api.POST("/api/v1/orgs/{org}/owners", { params, body: { name: entries.text("name") } })),
    );
  }

  async function remove() {
    await api.DELETE("/api/v1/orgs/{org}", { params });
    await refresh("orgs");
  }

  const facts = [org.display_name, plural(org.teams, "team"), plural(org.members, "member")];
  return (
    <Row
      title={org.name}
      badges={[isOwn && "Yours"]}
      detail={<Foreign text={facts.filter(Boolean).join(" · ")} />}
    >
      {!isOwn && (
        <Menu
          label={`Actions for ${org.name}`}
          actions={[
            { label: "Invite an owner", icon: UserPlus, run: () => setDialog("invite") },
            { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
          ]}
        />
      )}
      {dialog === "invite" && (
        <FormDialog
          title={`Invite an owner of ${org.name}`}
          submit="Create invite link"
          onSubmit={invite}
          onClose={close}
        >
          <TextField
            label="Name"
            name="name"
            hint="A new one, or that of an owner who has yet to join."
            {...word}
          />
        </FormDialog>
      )}
      {dialog === "delete" && (
        <ConfirmByName
          name={org.name}
          description="Its teams, members, conversations, files and audit log will be gone for good."
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}
