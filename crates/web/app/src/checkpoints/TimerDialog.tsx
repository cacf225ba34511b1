import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { FormDialog } from "../ui/Dialog";
import { Checkbox, TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { plural } from "../ui/format";
import type { CheckpointStatus, WhichBox } from "./queries";

const USUAL = { every_hours: 24, keep: 7 };

export function describeTimer({ timer }: CheckpointStatus) {
  if (!timer) return "No timer";
  const every = timer.every_hours === 1 ? "hour" : plural(timer.every_hours, "hour");
  return `Every ${every}, keeping ${timer.keep}`;
}

interface TimerDialogProps {
  which: WhichBox;
  timer: CheckpointStatus["timer"];
  onClose: () => void;
}

export function TimerDialog({ which, timer, onClose }: TimerDialogProps) {
  const [isOn, setOn] = useState(true);
  const { every_hours, keep } = timer ?? USUAL;

  async function save(entries: Entries) {
    const params = { query: which };
    if (isOn) {
      const body = {
        every_hours: entries.number("every_hours") ?? every_hours,
        keep: entries.number("keep") ?? keep,
      };
      await api.PUT("/api/v1/checkpoints/timer", { params, body });
    } else {
      await api.DELETE("/api/v1/checkpoints/timer", { params });
    }
    await refresh("checkpoints", "operations");
  }

  const whole = { type: "number", min: 1, required: true, disabled: !isOn };
  return (
    <FormDialog title="Timer" submit="Save" onSubmit={save} onClose={onClose}>
      {timer && (
        <Checkbox
          label="Make checkpoints on a timer"
          checked={isOn}
          onChange={({ target }) => setOn(target.checked)}
        />
      )}
      <TextField
        label="Hours between checkpoints"
        name="every_hours"
        hint="None is made if the box has not run since its last."
        defaultValue={every_hours}
        max={720}
        {...whole}
      />
      <TextField
        label="How many to keep"
        name="keep"
        hint="The timer deletes its own older ones, and never one that a person has named."
        defaultValue={keep}
        max={100}
        {...whole}
      />
    </FormDialog>
  );
}
