import { clsx } from "clsx";
import { KeyRound } from "lucide-react";
import { type ReactNode, useState } from "react";

import { api, bodyOf } from "../api/client";
import type { Api, FoundKey, ProviderPreset, Scope } from "../api/types";
import { owners, useProviderScopes } from "../models/scopes";
import { FieldGroup, SelectField, TextField, verbatim } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";

export interface Tested {
  name: string;
  concurrency: number | null;
  connection: { scope?: Scope; api: Api; url: string; key?: string; found_key?: string };
  models: string[];
}

type Source = ProviderPreset | FoundKey;

const OTHER: ProviderPreset = {
  name: "custom",
  label: "Other",
  api: "openai",
  url: "",
  local: false,
  concurrency: null,
};

interface ConnectionFormProps {
  found: FoundKey[];
  presets: ProviderPreset[];
  aside: ReactNode;
  onTested: (tested: Tested) => void;
}

export function ConnectionForm({ found, presets, aside, onTested }: ConnectionFormProps) {
  const [source, setSource] = useState<Source>(found[0] ?? presets[0] ?? OTHER);
  const scopes = useProviderScopes();
  const [chosenScope, setScope] = useState<Scope>();
  const scope = chosenScope ?? scopes[0];
  // A member’s own provider is always on the public internet.
  const offered = [...presets.filter(({ local }) => !local || scope !== "member"), OTHER];

  async function test(entries: Entries) {
    const connection =
      "variable" in source
        ? { scope, api: source.api, url: source.url, found_key: source.variable }
        : {
            scope,
            api: (entries.text("api") || source.api) as Api,
            url: entries.text("url"),
            key: entries.text("key") || undefined,
          };
    const { models } = await bodyOf(api.POST("/api/v1/provider-checks", { body: connection }));
    const { name, concurrency } = "name" in source ? source : { name: source.api, concurrency: null };
    onTested({ name, concurrency, connection, models });
  }

  return (
    <Form submit="Test connection" onSubmit={test} aside={aside}>
      {scopes.length > 1 && (
        <SelectField label="For" value={scope} onChange={(event) => setScope(event.target.value as Scope)}>
          {scopes.map((scope) => (
            <option key={scope} value={scope}>
              {owners[scope]}
            </option>
          ))}
        </SelectField>
      )}
      <FieldGroup label="Provider">
        <div className="grid grid-cols-2 gap-2 sm:grid-cols-3">
          {found.map((key) => (
            <Choice key={key.variable} wide checked={source === key} onChoose={() => setSource(key)}>
              <KeyRound className="text-accent" />
              <span className="min-w-0">
                Use the key found in {key.variable}
                <span className="block truncate text-xs font-normal text-muted">{key.url}</span>
              </span>
            </Choice>
          ))}
          {offered.map((preset) => (
            <Choice key={preset.name} checked={source === preset} onChoose={() => setSource(preset)}>
              {preset.label}
            </Choice>
          ))}
        </div>
      </FieldGroup>
      {"name" in source && <PresetFields key={source.name} preset={source} />}
    </Form>
  );
}

function PresetFields({ preset }: { preset: ProviderPreset }) {
  return (
    <>
      {!preset.url && (
        <SelectField label="API format" name="api" defaultValue={preset.api}>
          <option value="openai">OpenAI chat completions</option>
          <option value="responses">OpenAI responses</option>
          <option value="anthropic">Anthropic messages</option>
        </SelectField>
      )}
      <TextField
        label="Base URL"
        name="url"
        type="url"
        defaultValue={preset.url}
        placeholder="http://127.0.0.1:8080/v1"
        required
      />
      <TextField
        label="API key"
        name="key"
        type="password"
        autoComplete="off"
        hint="It is stored sealed and never enters a box. A local server may need none."
        {...verbatim}
      />
    </>
  );
}

interface ChoiceProps {
  checked: boolean;
  wide?: boolean;
  onChoose: () => void;
  children: ReactNode;
}

function Choice({ checked, wide, onChoose, children }: ChoiceProps) {
  return (
    <label
      className={clsx(
        "relative flex items-center gap-3 rounded-lg border px-3 py-2.5 text-sm font-medium outline-accent has-focus-visible:outline-2",
        checked ? "border-accent bg-accent-wash" : "border-edge hover:bg-wash",
        wide ? "col-span-full" : "justify-center",
      )}
    >
      <input
        type="radio"
        name="source"
        className="absolute inset-0 size-full cursor-pointer opacity-0"
        checked={checked}
        onChange={onChoose}
      />
      {children}
    </label>
  );
}
