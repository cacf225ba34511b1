import { useState } from "react";

import { api, bodyOf } from "../api/client";
import { Failure } from "../api/failure";
import { load, save } from "../browser/storage";
import { CodeField, proofOf } from "../signin/fields";
import { SsoButton } from "../signin/SsoButton";
import { FailureNote } from "../ui/FailureNote";
import { TextField, verbatim } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";
import { Doorway } from "./Doorway";
import { beginSession, whySignedOut } from "./session";

const ORG = "org";

/** The one that the link names, or else the one last typed in this browser. */
function knownOrg() {
  return new URLSearchParams(location.search).get(ORG) ?? (load(ORG) || undefined);
}

export function SignInPage({ lead }: { lead?: string }) {
  // Undefined while its field is hidden, as most servers have one org.
  const [typedOrg, setTypedOrg] = useState(knownOrg);
  const [needsCode, setNeedsCode] = useState(false);
  const org = typedOrg?.trim() || undefined;
  const rememberOrg = () => save(ORG, org ?? "");

  async function signIn(entries: Entries) {
    const body = { name: entries.text("name"), org, ...proofOf(entries) };
    try {
      beginSession(await bodyOf(api.POST("/api/v1/session", { body })));
      rememberOrg();
    } catch (error) {
      if (needsCode || Failure.from(error).code !== "code_needed") throw error;
      setNeedsCode(true);
    }
  }

  return (
    <Doorway title="Sign in to Rowhouse" lead={lead}>
      <div className="mb-5 empty:hidden">
        <FailureNote error={whySignedOut()} />
      </div>
      {typedOrg !== undefined && (
        <div className="mb-5">
          <TextField
            label="Org"
            value={typedOrg}
            onChange={({ target }) => setTypedOrg(target.value)}
            autoFocus={!typedOrg}
            {...verbatim}
          />
        </div>
      )}
      <SsoButton org={org} onLeave={rememberOrg} />
      <Form submit="Sign in" onSubmit={signIn}>
        <TextField
          label="Name"
          name="name"
          autoComplete="username"
          required
          autoFocus
          // Another member may have no authenticator app.
          onChange={() => setNeedsCode(false)}
          {...verbatim}
        />
        <TextField
          label="Password"
          name="password"
          type="password"
          autoComplete="current-password"
          required
        />
        {needsCode && <CodeField autoFocus />}
      </Form>
      <p className="mt-6 text-sm/relaxed text-muted">
        New here? Open your invite link. If you have just started this server, that is the link in its
        terminal. If you have lost your password, ask the operator for a reset link.
      </p>
      {typedOrg === undefined && (
        <button type="button" className="mt-3 text-sm text-muted underline" onClick={() => setTypedOrg("")}>
          Choose another org
        </button>
      )}
    </Doorway>
  );
}
