import { useMutation, useQuery } from "@tanstack/react-query";
import { LogOut } from "lucide-react";
import { useState } from "react";

import { NewPasswordField } from "../account/NewPasswordField";
import { signOut, useMe } from "../account/session";
import { api } from "../api/client";
import { ExportRow } from "../backups/ExportRow";
import { applyTheme, savedTheme, type Theme, themes } from "../browser/theme";
import { TimeZoneRow } from "../schedules/TimeZoneFields";
import { LinkRow } from "../signin/LinkRow";
import { methodsQuery, type SignInMethods } from "../signin/queries";
import { SecondFactorRows } from "../signin/SecondFactorRows";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { capitalise } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Segments } from "../ui/Segments";

export function Account() {
  const me = useMe();
  const leaving = useMutation({ mutationFn: signOut });
  const methods = useQuery(methodsQuery);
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
        {methods.data && <SignInRows methods={methods.data} />}
        <TimeZoneRow />
        <ThemeRow />
        <ExportRow />
      </Rows>
      <FailureNote error={leaving.error ?? methods.error} />
    </Section>
  );
}

function SignInRows({ methods }: { methods: SignInMethods }) {
  if (methods.issuer)
    return <Row title="Single sign-on" badges={["On"]} detail={`You sign in at ${methods.issuer}`} />;
  return (
    <>
      <PasswordRow />
      <SecondFactorRows methods={methods} />
      {methods.linkable && <LinkRow offer={methods.linkable} withCode={methods.second_factor} />}
    </>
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
