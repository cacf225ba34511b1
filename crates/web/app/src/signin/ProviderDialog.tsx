import { refresh } from "../api/cache";
import { api } from "../api/client";
import { CopyField } from "../ui/CopyButton";
import { FormDialog } from "../ui/Dialog";
import { Disclosure } from "../ui/Disclosure";
import { FieldGroup, SecretField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import type { IdentityProvider } from "./queries";

async function save(entries: Entries) {
  await api.PUT("/api/v1/sso", {
    body: {
      issuer: entries.text("issuer"),
      client_id: entries.text("client_id"),
      client_secret: entries.text("client_secret") || undefined,
      label: entries.text("label"),
      extra_scopes: entries.words("extra_scopes"),
      groups_claim: entries.text("groups_claim"),
      check_every_s: entries.number("check_every_s"),
    },
  });
  await refresh("sso", "sign-in");
}

interface ProviderDialogProps {
  provider: IdentityProvider | null;
  redirectUri: string;
  onClose: () => void;
}

export function ProviderDialog({ provider, redirectUri, onClose }: ProviderDialogProps) {
  return (
    <FormDialog
      wide
      title="Identity provider"
      description="Register Rowhouse there as a web application, with this redirect URI and with refresh tokens."
      submit="Save"
      onSubmit={save}
      onClose={onClose}
    >
      <FieldGroup label="Redirect URI">
        <CopyField label="Redirect URI" text={redirectUri} />
      </FieldGroup>
      <TextField
        label="Issuer"
        name="issuer"
        type="url"
        placeholder="https://id.example.com"
        defaultValue={provider?.issuer}
        hint={
          provider
            ? "With another issuer, everyone who signs in at this one is signed out."
            : "Only the operator can give a private address."
        }
        required
        {...verbatim}
      />
      <TextField
        label="Client ID"
        name="client_id"
        defaultValue={provider?.client_id}
        required
        {...verbatim}
      />
      <SecretField
        label="Client secret"
        name="client_secret"
        hint={
          provider?.has_secret
            ? "Leave it empty to keep the stored one, for the same issuer and client."
            : "It cannot be shown again. A public client has none."
        }
      />
      <TextField
        label="Label"
        name="label"
        placeholder="single sign-on"
        defaultValue={provider?.label}
        hint="Completes “Sign in with …”."
      />
      <Disclosure label="Groups, scopes and checks">
        <TextField
          label="Groups claim"
          name="groups_claim"
          placeholder="groups"
          defaultValue={provider?.groups_claim}
          hint="It may be a path, such as realm_access.roles."
          {...verbatim}
        />
        <TextField
          label="Further scopes"
          name="extra_scopes"
          defaultValue={provider?.extra_scopes.join(" ")}
          hint="Besides openid, profile and email, and offline_access and groups where they are offered."
          {...verbatim}
        />
        <TextField
          label="Seconds between checks of a member"
          name="check_every_s"
          type="number"
          placeholder="900"
          defaultValue={provider?.check_every_s}
        />
      </Disclosure>
    </FormDialog>
  );
}
