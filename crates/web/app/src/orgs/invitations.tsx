import { useState } from "react";

import { grantableRoles, roleSummaries } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import type { Invitation, Role } from "../api/types";
import { ShownOnce } from "../settings/ShownOnce";
import { FormDialog } from "../ui/Dialog";
import { Checkbox, SelectField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { capitalise, formatDate } from "../ui/format";
import { QrCode } from "../ui/QrCode";

interface InviteDialogProps {
  onInvited: (invitation: Invitation) => void;
  onClose: () => void;
}

export function InviteDialog({ onInvited, onClose }: InviteDialogProps) {
  const [hasAccount, setHasAccount] = useState(false);

  async function invite(entries: Entries) {
    const [name, role] = [entries.text("name"), entries.text("role") as Role];
    if (hasAccount)
      await api.PUT("/api/v1/members/{member}", { params: { path: { member: name } }, body: { role } });
    else onInvited(await bodyOf(api.POST("/api/v1/members", { body: { name, role } })));
    await refresh("members", "teams");
  }

  return (
    <FormDialog
      title="Invite someone"
      submit={hasAccount ? "Add to this team" : "Create invite link"}
      onSubmit={invite}
      onClose={onClose}
    >
      <TextField
        label="Name"
        name="name"
        hint={
          hasAccount
            ? "The one that they sign in with."
            : "One word to sign in with. They can change it when they join."
        }
        autoComplete="off"
        required
        {...verbatim}
      />
      <RoleField initial="member" />

      <Checkbox
        label="They are in another team already"
        checked={hasAccount}
        onChange={({ target }) => setHasAccount(target.checked)}
      />
    </FormDialog>
  );
}

export function InviteLink({ invitation, onClose }: { invitation: Invitation; onClose: () => void }) {
  const { member, url, expires_at } = invitation;
  const terms = `It works once, for whoever opens it, until ${formatDate(expires_at)}.`;
  const isLoopback = ["127.0.0.1", "localhost", "[::1]"].includes(new URL(url).hostname);
  return (
    <ShownOnce
      title={`Send this link to ${member.name}`}
      description={
        isLoopback
          ? `${terms} Its address opens only on the server’s own machine. For other devices, start Rowhouse with another --listen address.`
          : terms
      }
      label="Invite link"
      text={url}
      onClose={onClose}
    >
      {!isLoopback && (
        <div className="mt-5 flex justify-center">
          <QrCode text={url} label="The invite link as a QR code" />
        </div>
      )}
    </ShownOnce>
  );
}

export function RoleField({ initial }: { initial: Role }) {
  const [role, setRole] = useState(initial);
  return (
    <SelectField
      label="Role"
      name="role"
      hint={roleSummaries[role]}
      value={role}
      onChange={(event) => setRole(event.target.value as Role)}
    >
      {grantableRoles(useMe()).map((value) => (
        <option key={value} value={value}>
          {capitalise(value)}
        </option>
      ))}
    </SelectField>
  );
}
