import { api, bodyOf } from "../api/client";
import { TextField, verbatim } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";
import { Doorway } from "./Doorway";
import { beginSession } from "./session";

async function signIn(entries: Entries) {
  const body = { name: entries.text("name"), password: entries.exact("password") };
  beginSession(await bodyOf(api.POST("/api/v1/session", { body })));
}

export function SignInPage() {
  return (
    <Doorway title="Sign in to Rowhouse">
      <Form submit="Sign in" onSubmit={signIn}>
        <TextField label="Name" name="name" autoComplete="username" required autoFocus {...verbatim} />
        <TextField
          label="Password"
          name="password"
          type="password"
          autoComplete="current-password"
          required
        />
      </Form>
      <p className="mt-6 text-sm/relaxed text-muted">
        New here? Open your invite link. If you have just started this server, that is the link in its
        terminal.
      </p>
    </Doorway>
  );
}
