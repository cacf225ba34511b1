import { useQuery } from "@tanstack/react-query";
import { useLocation, useNavigate } from "@tanstack/react-router";

import { api, bodyOf } from "../api/client";
import { Failure } from "../api/failure";
import type { InvitePreview } from "../api/types";
import { TextField, verbatim } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";
import { Loading } from "../ui/Loaded";
import { BrokenLink } from "./BrokenLink";
import { Doorway } from "./Doorway";
import { NewPasswordField } from "./NewPasswordField";
import { beginSession } from "./session";

async function lookUp(token: string) {
  if (!token)
    throw new Failure("This link is incomplete.", "Copy all of it, with the part after the # sign.");
  return bodyOf(api.POST("/api/v1/invites/lookup", { body: { token } }));
}

/** Takes an invite. The token is in the fragment, which no server or proxy logs. */
export function JoinPage() {
  const { pathname, hash } = useLocation();
  // The address changes a moment before the next page is ready.
  return pathname.startsWith("/join") ? <Invite key={hash} token={hash} /> : <Loading />;
}

function Invite({ token }: { token: string }) {
  const { data: invite, error } = useQuery({
    queryKey: ["invite", token],
    queryFn: () => lookUp(token),
    staleTime: Infinity,
    retry: false,
  });
  if (invite) return <JoinForm token={token} invite={invite} />;
  if (!error) return <Loading />;
  return <BrokenLink error={error} />;
}

function JoinForm({ token, invite }: { token: string; invite: InvitePreview }) {
  const navigate = useNavigate();
  async function accept(entries: Entries) {
    const body = { token, name: entries.text("name"), password: entries.exact("password") };
    const me = await bodyOf(api.POST("/api/v1/invites/accept", { body }));
    beginSession(me);
    await navigate({ to: me.operator ? "/setup" : "/", replace: true });
  }

  const lead = invite.operator
    ? "You are the operator of this server. Choose the name and password that you will sign in with."
    : `You are invited as ${/^[aeiou]/.test(invite.role) ? "an" : "a"} ${invite.role}. Choose the name and password that you will sign in with.`;
  return (
    <Doorway title="Welcome to Rowhouse" lead={lead} step={invite.operator ? "Step 1 of 4" : undefined}>
      <Form submit={invite.operator ? "Continue" : "Join"} onSubmit={accept}>
        <TextField
          label="Name"
          name="name"
          defaultValue={invite.name}
          hint="One word: a to z, digits, dots and dashes."
          autoComplete="username"
          required
          autoFocus
          onFocus={(event) => event.target.select()}
          {...verbatim}
        />
        <NewPasswordField label="Password" />
      </Form>
    </Doorway>
  );
}
