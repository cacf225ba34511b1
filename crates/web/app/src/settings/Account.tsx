import { useMutation } from "@tanstack/react-query";
import { LogOut } from "lucide-react";
import { useState } from "react";

import { NewPasswordField } from "../account/NewPasswordField";
import { signOut, useMe } from "../account/session";
import { api } from "../api/client";
import { applyTheme, savedTheme, type Theme, themes } from "../browser/theme";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { capitalise } from "../ui/format";
import { Segments } from "../ui/Segments";
import { Row, Rows, Section } from "./layout";

export function Account() {
  const me = useMe();
  const leaving = useMutation({ mutationFn: signOut });
  return (
    <Section title="Account" lead="How you sign in, and how Rowhouse looks in this browser.">
      <Rows>
        <Row
          title={me.name}
          badges={[me.operator && "Operator"]}
          detail={`${capitalise(me.role)} in the team “${me.team}”`}
        >
          <Button icon={LogOut} busy={leaving.isPending} onClick={() => leaving.mutate()}>
            Sign out
          </Button>
        </Row>
        <PasswordRow />
        <ThemeRow />
      </Rows>
      <FailureNote error={leaving.error} />
    </Section>
  );
}

function PasswordRow() {
  const [open, setOpen] = useState(false);
  const [changed, setChanged] = useState(false);

  async function change(entries: Entries) {
    await api.PUT("/api/v1/me/password", {
      body: { current: entries.exact("current"), new: entries.exact("password") },
    });
    setChanged(true);
  }

  const detail = changed
    ? "Changed. You are signed out of other browsers."
    : "A change signs you out of other browsers.";
  return (
    <Row title="Password" detail={<span role="status">{detail}</span>}>
      <Button onClick={() => setOpen(true)}>Change</Button>
      {open && (
        <FormDialog
          title="Change your password"
          submit="Change password"
          onSubmit={change}
          onClose={() => setOpen(false)}
        >
          <TextField
            label="Current password"
            name="current"
            type="password"
            autoComplete="current-password"
            required
          />
          <NewPasswordField label="New password" />
        </FormDialog>
      )}
    </Row>
  );
}

const themeOptions = themes.map((value) => ({ value, label: capitalise(value) }));

function ThemeRow() {
  const [theme, setTheme] = useState(savedTheme);
  function choose(chosen: Theme) {
    applyTheme(chosen);
    setTheme(chosen);
  }
  return (
    <Row title="Theme" detail="For this browser.">
      <Segments label="Theme" options={themeOptions} value={theme} onChange={choose} />
    </Row>
  );
}
