import { useQuery } from "@tanstack/react-query";
import { Navigate, useNavigate } from "@tanstack/react-router";
import { useState } from "react";

import { Doorway } from "../account/Doorway";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { ScopeSettings } from "../api/types";
import { Choices } from "../ui/Choices";
import { Form } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { modes } from "./modes";
import { settingsQuery } from "./queries";

/** The operator's third step. */
export function InternetSetupPage() {
  const { operator } = useMe();
  const settings = useQuery({ ...settingsQuery(undefined), enabled: operator });
  if (!operator) return <Navigate to="/" replace />;
  return (
    <Doorway
      wide
      step="Step 3 of 4"
      title="May agents use the internet?"
      lead="Whichever you choose, they cannot reach this machine or your own network. You can change it later, under Internet in the settings."
    >
      <Loaded query={settings}>
        {({ scopes }) => <ModeForm org={scopes.find(({ scope }) => scope === "org")} />}
      </Loaded>
    </Doorway>
  );
}

function ModeForm({ org }: { org: ScopeSettings | undefined }) {
  const navigate = useNavigate();
  const [mode, setMode] = useState(org?.mode ?? "ask");

  async function save() {
    await api.PUT("/api/v1/egress/settings", {
      body: { scope: "org", mode, approver: org?.approver ?? null, locked: org?.locked ?? false },
    });
    await refresh("egress");
    await navigate({ to: "/setup/recovery", replace: true });
  }

  return (
    <Form submit="Continue" onSubmit={save}>
      <Choices label="For everyone’s agents" options={Object.values(modes)} value={mode} onChange={setMode} />
    </Form>
  );
}
