import { useState } from "react";

import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import type { Entries } from "../ui/Form";
import { Row } from "../ui/layout";
import { Note } from "../ui/Note";
import { ProofFields, proofOf } from "./fields";
import type { SsoOffer } from "./queries";
import { leaveFor } from "./trip";

async function link(entries: Entries) {
  leaveFor((await bodyOf(api.POST("/api/v1/me/identity", { body: proofOf(entries) }))).url);
}

/** For a member with a password, in an org that has an identity provider. */
export function LinkRow({ offer: { label, issuer }, withCode }: { offer: SsoOffer; withCode: boolean }) {
  const [open, setOpen] = useState(false);
  return (
    <Row title="Single sign-on" detail={`Sign in with ${label} in place of your password.`}>
      <Button onClick={() => setOpen(true)}>Link</Button>
      {open && (
        <FormDialog
          title="Link your account"
          description="Your password and any authenticator app stop working. Only the operator’s reset link undoes that."
          submit="Continue"
          onSubmit={link}
          onClose={() => setOpen(false)}
        >
          <Note tone="warning">Whoever runs {issuer} will be able to sign in as you.</Note>
          <ProofFields withCode={withCode} />
        </FormDialog>
      )}
    </Row>
  );
}
