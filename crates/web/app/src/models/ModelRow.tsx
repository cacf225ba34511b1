import { useMutation } from "@tanstack/react-query";
import { Archive, Pencil, RefreshCw } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { Model, ModelRules, ReasoningEffort } from "../api/types";
import { FormDialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { Checkbox, SelectField, TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { Row } from "../ui/layout";
import { Menu } from "../ui/Menu";
import { ModelOptions } from "./ModelOptions";
import { choosable, owners } from "./scopes";

const EFFORTS: ReasoningEffort[] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
const FALLBACKS = ["First", "Second", "Third", "Fourth"];

export function ModelRow({ model, all, rules }: { model: Model; all: Model[]; rules: ModelRules }) {
  const [dialog, setDialog] = useState<"edit" | "retire">();
  const close = () => setDialog(undefined);
  const params = { path: { model: model.id } };
  const others = choosable(all, model.scope, rules).filter(({ id }) => id !== model.id);
  const inspecting = useMutation({
    mutationFn: () => api.POST("/api/v1/models/{model}/inspection", { params }),
    onSuccess: () => refresh("models"),
  });

  async function retire(entries: Entries) {
    const body = { replacement: entries.text("replacement") || null };
    await api.POST("/api/v1/models/{model}/retirement", { params, body });
    await refresh("models", "providers", "agents");
  }

  const facts = [
    model.provider,
    model.context_tokens ? `${model.context_tokens.toLocaleString("en")} tokens` : "window not known",
    model.tool_less && "no tools",
    !model.takes_pictures && "no pictures",
    model.reasoning_effort && `effort ${model.reasoning_effort}`,
  ];
  const chain = model.fallbacks.flatMap((id) => all.filter((other) => other.id === id));
  const detail = (
    <>
      <p>{inspecting.isPending ? "Asking its server…" : facts.filter(Boolean).join(" · ")}</p>
      {chain.length > 0 && (
        <p>Falls back to {chain.map(({ name, provider }) => `${name} (${provider})`).join(", then ")}</p>
      )}
      <FailureNote error={inspecting.error} />
    </>
  );
  return (
    <Row
      title={model.name}
      badges={[model.default && "Default", { text: owners[model.scope], tone: "plain" }]}
      detail={detail}
    >
      {model.editable && (
        <Menu
          label={`Actions for ${model.name} of ${model.provider}`}
          actions={[
            { label: "Edit", icon: Pencil, run: () => setDialog("edit") },
            { label: "Ask its server again", icon: RefreshCw, run: () => inspecting.mutate() },
            { label: "Retire", icon: Archive, destroys: true, run: () => setDialog("retire") },
          ]}
        />
      )}
      {dialog === "edit" && <ModelDialog model={model} others={others} onClose={close} />}
      {dialog === "retire" && (
        <FormDialog
          title={`Retire ${model.name}?`}
          description="It is removed. Its conversations stay, and go on with the model that then applies."
          submit="Retire"
          tone="danger"
          onSubmit={retire}
          onClose={close}
        >
          <SelectField
            label="Replacement"
            name="replacement"
            hint="It takes this one’s place in agents, defaults and fallbacks."
          >
            <ModelOptions models={others} />
            <option value="">None</option>
          </SelectField>
        </FormDialog>
      )}
    </Row>
  );
}

function ModelDialog({ model, others, onClose }: { model: Model; others: Model[]; onClose: () => void }) {
  const [fallbacks, setFallbacks] = useState(model.fallbacks);

  async function save(entries: Entries) {
    const body = {
      context_tokens: entries.number("context_tokens"),
      reasoning_effort: EFFORTS.find((effort) => effort === entries.text("effort")) ?? null,
      tool_less: !entries.text("tools"),
      takes_pictures: Boolean(entries.text("pictures")),
      fallbacks,
    };
    await api.PATCH("/api/v1/models/{model}", { params: { path: { model: model.id } }, body });
    await refresh("models");
  }

  const choose = (position: number, id: string) =>
    setFallbacks([...fallbacks.slice(0, position), id, ...fallbacks.slice(position + 1)].filter(Boolean));
  return (
    <FormDialog wide title={`Edit ${model.name}`} submit="Save" onSubmit={save} onClose={onClose}>
      <div className="grid gap-4 sm:grid-cols-2">
        <TextField
          label="Context window (tokens)"
          name="context_tokens"
          type="number"
          min={1024}
          defaultValue={model.context_tokens ?? ""}
          hint="What its server really gives it. Long conversations are compacted to fit."
        />
        <SelectField label="Reasoning effort" name="effort" defaultValue={model.reasoning_effort ?? ""}>
          <option value="">As the provider has it</option>
          {EFFORTS.map((effort) => (
            <option key={effort}>{effort}</option>
          ))}
        </SelectField>
      </div>
      <div>
        <Checkbox label="It can call tools" name="tools" defaultChecked={!model.tool_less} />
        <Checkbox label="It can see pictures" name="pictures" defaultChecked={model.takes_pictures} />
      </div>
      {FALLBACKS.slice(0, Math.min(fallbacks.length + 1, others.length)).map((ordinal, position) => (
        <SelectField
          key={ordinal}
          label={`${ordinal} fallback`}
          value={fallbacks[position] ?? ""}
          hint={position === 0 && "It takes over if this model fails before it has written anything."}
          onChange={(event) => choose(position, event.target.value)}
        >
          <option value="">None</option>
          <ModelOptions
            models={others.filter(({ id }) => id === fallbacks[position] || !fallbacks.includes(id))}
          />
        </SelectField>
      ))}
    </FormDialog>
  );
}
