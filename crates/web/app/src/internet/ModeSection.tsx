import { useQuery } from "@tanstack/react-query";
import { CornerLeftUp } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { Approver, EgressMode, EgressSettings, Scope, ScopeSettings } from "../api/types";
import { AgentFilter, useChosenAgent } from "../scopes/fields";
import { placeName } from "../scopes/scopes";
import { Button } from "../ui/Button";
import { type Choice, Choices } from "../ui/Choices";
import { FormDialog } from "../ui/Dialog";
import { Checkbox, Options, SelectField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { capitalise, facts } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { approvers, modes } from "./modes";
import { settingsQuery } from "./queries";

export function ModeSection() {
  const [agent, choose] = useChosenAgent();
  const settings = useQuery(settingsQuery(agent));
  return (
    <Section
      title="Internet"
      lead="What happens when an agent wants a site that no rule names. The narrowest setting holds, unless a wider one is locked."
      action={<AgentFilter value={agent} onChange={choose} />}
    >
      <Loaded query={settings}>
        {(data) => (
          <>
            <InForce settings={data} agent={agent} />
            <Rows>
              {data.scopes.map((own) => (
                <ScopeRow key={own.scope} own={own} inForce={data} agent={agent} />
              ))}
            </Rows>
          </>
        )}
      </Loaded>
    </Section>
  );
}

function InForce({ settings, agent }: { settings: EgressSettings; agent: string | undefined }) {
  const { icon: Icon, label, summary } = modes[settings.mode];
  const source = (scope: Scope | null) => (scope ? `set for ${placeName({ scope, agent })}` : "the default");
  const sources = {
    Mode: `${label} (${source(settings.mode_from)})`,
    "Who approves": `${approvers[settings.approver]} (${source(settings.approver_from)})`,
    Lock: settings.locked_by ? capitalise(source(settings.locked_by)) : "None",
  };
  return (
    <div role="group" aria-label="In force" className="rounded-xl bg-accent-wash p-4 text-sm">
      <p className="flex items-center gap-2 text-base font-semibold">
        <Icon className="text-accent" />
        {label}
      </p>
      <p className="mt-1 leading-relaxed">{summary}</p>
      <dl className="mt-3 grid grid-cols-[auto_1fr] gap-x-5 gap-y-1 text-[0.8125rem]">
        {Object.entries(sources).map(([name, value]) => (
          <div key={name} className="contents">
            <dt className="text-muted">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

interface ScopeProps {
  own: ScopeSettings;
  agent: string | undefined;
}

function ScopeRow({ own, inForce, agent }: ScopeProps & { inForce: EgressSettings }) {
  const [changing, setChanging] = useState(false);
  const { scope, mode, approver, locked, editable } = own;
  const detail = facts(mode && modes[mode].label, approver && `${approvers[approver]} approves`);
  return (
    <Row
      title={capitalise(placeName({ scope, agent }))}
      badges={[inForce.mode_from === scope && "In force", locked && { text: "Locked", tone: "plain" }]}
      detail={detail || "Nothing set"}
    >
      {editable && <Button onClick={() => setChanging(true)}>Change</Button>}
      {changing && <ScopeDialog own={own} agent={agent} onClose={() => setChanging(false)} />}
    </Row>
  );
}

const modeOptions: Choice<EgressMode | null>[] = [
  ...Object.values(modes),
  {
    value: null,
    label: "Not set",
    summary: "As the wider setting says. With none, agents ask first.",
    icon: CornerLeftUp,
  },
];

function ScopeDialog({ own, agent, onClose }: ScopeProps & { onClose: () => void }) {
  const { scope } = own;
  const [mode, setMode] = useState(own.mode);

  async function save(entries: Entries) {
    const approver = (entries.text("approver") || null) as Approver | null;
    const locked = Boolean(entries.text("locked"));
    await api.PUT("/api/v1/egress/settings", {
      body: { scope, agent: scope === "agent" ? agent : undefined, mode, approver, locked },
    });
    await refresh("egress", "secrets", "policies");
  }

  return (
    <FormDialog
      wide
      title={`Internet for ${placeName({ scope, agent })}`}
      submit="Save"
      onSubmit={save}
      onClose={onClose}
    >
      <Choices label="Mode" options={modeOptions} value={mode} onChange={setMode} />
      {scope !== "member" && (
        <>
          <SelectField
            label="Who approves"
            name="approver"
            hint="Whoever approves sees the host, path or arguments of each request."
            defaultValue={own.approver ?? ""}
          >
            <option value="">Not set</option>
            <Options of={approvers} />
          </SelectField>
          <Checkbox
            label="Lock it: narrower settings can only be stricter"
            name="locked"
            defaultChecked={own.locked}
          />
        </>
      )}
    </FormDialog>
  );
}
