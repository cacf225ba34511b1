import { useState } from "react";

import type { Agent } from "../api/types";
import { SelectField, TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";

const STAY_ON = "stay_on";

/** A field that is empty or disabled is left out, and so keeps its value. */
export function idlingOf(entries: Entries) {
  const choice = entries.text("when_idle");
  if (choice === STAY_ON) return { idle_seconds: null };
  return {
    idle_mode: choice as Agent["idle_mode"],
    idle_seconds: entries.number("idle_seconds") ?? undefined,
    hibernate_seconds: entries.number("hibernate_seconds") ?? undefined,
  };
}

/** What becomes of an agent's boxes when nobody uses them. */
export function IdleFields({ agent }: { agent?: Agent }) {
  const staysOn = agent?.idle_seconds === null;
  const [choice, setChoice] = useState<string>(staysOn ? STAY_ON : (agent?.idle_mode ?? "hibernate"));
  const seconds = (name: "idle_seconds" | "hibernate_seconds") => ({
    name,
    type: "number",
    min: 1,
    placeholder: agent ? undefined : "Default",
    defaultValue: agent?.[name] ?? undefined,
  });
  return (
    <div className="grid grid-cols-2 items-end gap-4 border-t pt-4 sm:grid-cols-3">
      <div className="max-sm:col-span-2">
        <SelectField
          label="An idle box"
          name="when_idle"
          value={choice}
          onChange={({ target }) => setChoice(target.value)}
        >
          <option value="hibernate">Hibernates</option>
          <option value="stop">Stops</option>
          <option value={STAY_ON}>Keeps running</option>
        </SelectField>
      </div>
      <TextField
        label="Idle time (seconds)"
        disabled={choice === STAY_ON}
        required={staysOn}
        {...seconds("idle_seconds")}
      />
      <TextField
        label="Hibernation (seconds)"
        disabled={choice !== "hibernate"}
        {...seconds("hibernate_seconds")}
      />
      <p className="col-span-full -mt-2 text-xs text-muted">
        A box that hibernates is frozen with its programs kept, and wakes when it is used. It stops once its
        hibernation is over.
      </p>
    </div>
  );
}
