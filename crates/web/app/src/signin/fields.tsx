import { TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";

export function CodeField({ autoFocus }: { autoFocus?: boolean }) {
  return (
    <TextField
      label="Code"
      name="code"
      hint="From your authenticator app, or one of your recovery codes."
      autoComplete="one-time-code"
      required
      autoFocus={autoFocus}
      {...verbatim}
    />
  );
}

/** That it is the member who asks, and not someone at their browser. */
export function ProofFields({ withCode }: { withCode: boolean }) {
  return (
    <>
      <TextField label="Password" name="password" type="password" autoComplete="current-password" required />
      {withCode && <CodeField />}
    </>
  );
}

export function proofOf(entries: Entries) {
  return { password: entries.exact("password"), code: entries.text("code") || undefined };
}
