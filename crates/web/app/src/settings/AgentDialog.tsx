import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { modelsQuery } from "../api/queries";
import type { Agent } from "../api/types";
import { HarnessFields, harnessOf } from "../harnesses/HarnessFields";
import { ImageFields, imageOf } from "../images/ImageFields";
import { FormDialog } from "../ui/Dialog";
import { Checkbox, FieldGroup, SelectField, TextAreaField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { CORE_TOOLS } from "./coreTools";
import { IdleFields, idlingOf } from "./IdleFields";

/** An empty field is left out, so that the server's default applies to a new agent. */
function fieldsOf(entries: Entries, isNew: boolean) {
  const number = (name: string) => entries.number(name) ?? undefined;
  return {
    description: entries.text("description"),
    persona: isNew ? entries.text("persona") || undefined : entries.text("persona"),
    model: entries.text("model") || null,
    ...harnessOf(entries),
    ...imageOf(entries),
    tools: entries.list("tools"),
    step_limit: number("step_limit"),
    max_output_tokens: entries.number("max_output_tokens"),
    memory_mib: number("memory_mib"),
    cpus: number("cpus"),
    max_processes: number("max_processes"),
    ...idlingOf(entries),
  };
}

/** Edits `agent`, or without one makes a new agent. */
export function AgentDialog({ agent, onClose }: { agent?: Agent; onClose: () => void }) {
  const { data: models = [] } = useQuery(modelsQuery);
  const [model, setModel] = useState(agent?.model ?? "");

  async function save(entries: Entries) {
    const body = fieldsOf(entries, !agent);
    if (agent) await api.PATCH("/api/v1/agents/{agent}", { params: { path: { agent: agent.name } }, body });
    else await api.POST("/api/v1/agents", { body: { ...body, name: entries.text("name") } });
    await refresh("agents");
  }

  const numeric = (name: "step_limit" | "max_output_tokens" | "memory_mib" | "cpus" | "max_processes") => ({
    name,
    type: "number",
    min: 0,
    placeholder: "Default",
    defaultValue: agent?.[name] ?? undefined,
  });
  return (
    <FormDialog
      wide
      title={agent ? `Edit ${agent.name}` : "New agent"}
      submit={agent ? "Save" : "Add agent"}
      onSubmit={save}
      onClose={onClose}
    >
      {!agent && (
        <TextField
          label="Name"
          name="name"
          placeholder="researcher"
          autoComplete="off"
          required
          {...verbatim}
        />
      )}
      <TextField
        label="Description"
        name="description"
        placeholder="What members can ask it for"
        defaultValue={agent?.description}
      />
      <TextAreaField
        label="Persona"
        name="persona"
        rows={3}
        placeholder="The instructions that it starts each turn with"
        defaultValue={agent?.persona}
      />
      <SelectField
        label="Model"
        name="model"
        value={model}
        onChange={(event) => setModel(event.target.value)}
      >
        <option value="">The default model</option>
        {models
          .filter(({ scope }) => scope !== "member")
          .map(({ id, name, provider }) => (
            <option key={id} value={id}>
              {name} ({provider})
            </option>
          ))}
      </SelectField>
      <HarnessFields agent={agent} />
      <ImageFields agent={agent} />
      <FieldGroup label="Tools">
        <div className="grid grid-cols-2 gap-x-4 sm:grid-cols-4">
          {CORE_TOOLS.map((tool) => (
            <Checkbox
              key={tool}
              label={tool}
              name="tools"
              value={tool}
              defaultChecked={agent?.tools.includes(tool) ?? true}
            />
          ))}
        </div>
      </FieldGroup>
      <div className="grid grid-cols-2 items-end gap-4 border-t pt-4 sm:grid-cols-3">
        <TextField label="Steps per turn" {...numeric("step_limit")} />
        <TextField label="Tokens per reply" {...numeric("max_output_tokens")} />
        <TextField label="Memory (MiB)" {...numeric("memory_mib")} />
        <TextField label="CPUs" step="any" {...numeric("cpus")} />
        <TextField label="Processes" {...numeric("max_processes")} />
      </div>
      <p className="text-xs text-muted">New limits and a new image apply the next time that a box starts.</p>
      <IdleFields agent={agent} />
    </FormDialog>
  );
}
