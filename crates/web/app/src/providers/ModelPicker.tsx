import { Plus } from "lucide-react";
import { useState } from "react";

import { Failure } from "../api/failure";
import { Checkbox, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";

/** The models that a form's `ModelPicker` holds, in the order in which they were chosen. */
export function chosenModels(entries: Entries): string[] {
  const models = entries.list("models");
  if (models.length === 0)
    throw new Failure("No model is chosen.", "Tick a model, or type its name and add it.");
  return models;
}

/** Not every provider lists its models, so one can also be added by name. */
export function ModelPicker({ offered, initial }: { offered: string[]; initial: string[] }) {
  const [chosen, setChosen] = useState(initial);
  const [typed, setTyped] = useState("");
  const wanted = typed.trim();
  const known = [...new Set([...chosen.filter((name) => !offered.includes(name)), ...offered])];
  const shown = known.filter((name) => name.toLowerCase().includes(wanted.toLowerCase()));

  const toggle = (name: string) =>
    setChosen(chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name]);
  function addTyped() {
    if (wanted && !chosen.includes(wanted)) toggle(wanted);
    setTyped("");
  }

  return (
    <div className="flex flex-col gap-2">
      <TextField
        label="Models"
        placeholder="Search, or type a model’s name"
        value={typed}
        autoFocus
        onChange={(event) => setTyped(event.target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || !wanted) return;
          event.preventDefault();
          addTyped();
        }}
        {...verbatim}
      />
      <div className="max-h-56 overflow-y-auto rounded-lg border px-3 py-1.5">
        {shown.map((name) => (
          <Checkbox key={name} label={name} checked={chosen.includes(name)} onChange={() => toggle(name)} />
        ))}
        {wanted && !known.includes(wanted) && (
          <button
            type="button"
            className="flex min-h-8 items-center gap-2.5 text-left text-sm text-accent"
            onClick={addTyped}
          >
            <Plus />
            Add “{wanted}”
          </button>
        )}
        {!wanted && known.length === 0 && (
          <p className="py-1.5 text-sm text-muted">
            This provider lists no models. Type a model’s name above.
          </p>
        )}
      </div>
      <p className="text-xs/normal wrap-anywhere text-muted">
        {chosen.length > 0 ? `Chosen: ${chosen.join(", ")}. ` : "Choose models that can call tools. "}
        Saving makes one tiny call to check the provider, and asks it for each model’s context window.
      </p>
      {chosen.map((name) => (
        <input key={name} type="hidden" name="models" value={name} />
      ))}
    </div>
  );
}
