import { useState } from "react";

import { Checkbox, TextField, verbatim } from "../ui/Field";

const MIN_LENGTH = 8;

/** Can be shown as it is typed, in place of being typed twice. */
export function NewPasswordField({ label }: { label: string }) {
  const [shown, setShown] = useState(false);
  return (
    <div>
      <TextField
        label={label}
        name="password"
        type={shown ? "text" : "password"}
        autoComplete="new-password"
        placeholder={`At least ${MIN_LENGTH} characters`}
        minLength={MIN_LENGTH}
        required
        {...verbatim}
      />
      <div className="mt-1 text-muted">
        <Checkbox label="Show as I type" checked={shown} onChange={() => setShown(!shown)} />
      </div>
    </div>
  );
}
