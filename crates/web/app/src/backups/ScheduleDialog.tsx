import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { BackupStatus } from "../api/types";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";

async function save(entries: Entries) {
  const [every_hours, keep] = [entries.number("every") ?? 0, entries.number("keep") ?? 0];
  await api.PUT("/api/v1/backups/schedule", { body: { every_hours, at: entries.text("at"), keep } });
  await refresh("backups");
}

export function ScheduleDialog({
  schedule,
  onClose,
}: Pick<BackupStatus, "schedule"> & { onClose: () => void }) {
  const { every_hours: every, at, keep } = schedule ?? { every_hours: 24, at: "03:00", keep: 7 };
  return (
    <FormDialog title="Schedule backups" submit="Save" onSubmit={save} onClose={onClose}>
      <div className="grid grid-cols-2 gap-4">
        <TextField
          label="Hours between"
          name="every"
          type="number"
          min={1}
          max={168}
          defaultValue={every}
          required
        />
        <TextField label="From (UTC)" name="at" type="time" defaultValue={at} required />
      </div>
      <TextField
        label="Backups to keep"
        hint="An older one is deleted once a new one is whole."
        name="keep"
        type="number"
        min={1}
        max={1000}
        defaultValue={keep}
        required
      />
    </FormDialog>
  );
}
