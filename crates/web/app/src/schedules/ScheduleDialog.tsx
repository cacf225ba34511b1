import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { FormDialog } from "../ui/Dialog";
import { Disclosure } from "../ui/Disclosure";
import { SelectField, TextAreaField, TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { blankDraft, toDraft, toTiming } from "./draft";
import { about, type Schedule } from "./queries";
import { ChannelFields, channelsOf, PlaceFields, placeOf } from "./RunFields";
import { useTimeZone } from "./timeZone";
import { ZoneOptions } from "./TimeZoneFields";
import { TimingFields } from "./TimingFields";
import { useTask } from "./useTask";

interface ScheduleDialogProps {
  /** Without it, the dialog adds one. */
  schedule?: Schedule;
  /** The name of the workflow that a new one is to start. */
  workflow?: string;
  onClose: () => void;
}

export function ScheduleDialog({ schedule, workflow, onClose }: ScheduleDialogProps) {
  const task = useTask(schedule, workflow);
  const ownZone = useTimeZone();
  const [zone, setZone] = useState(schedule?.time_zone ?? ownZone);
  const [first] = useState(() => (schedule ? toDraft(schedule.when) : blankDraft));
  const [draft, setDraft] = useState(first);
  // A timing that is sent again would restart an interval, and be refused if it has passed.
  const isRetimed = !schedule || draft !== first || zone !== schedule.time_zone;

  async function save(entries: Entries) {
    const when = toTiming(draft);
    const body = {
      name: entries.text("name"),
      ...task.bodyFrom(entries),
      channels: channelsOf(entries),
      limit_minutes: entries.number("limit"),
      ...(isRetimed && { when, time_zone: zone }),
    };
    if (schedule) {
      await api.PATCH("/api/v1/schedules/{schedule}", { ...about(schedule), body });
    } else if (when) {
      await api.POST("/api/v1/schedules", {
        body: { ...body, ...placeOf(entries), workflow: task.workflow, when },
      });
    }
    await refresh("schedules");
  }

  return (
    <FormDialog
      wide
      title={schedule ? "Edit schedule" : "New schedule"}
      submit={schedule ? "Save" : "Add schedule"}
      onSubmit={save}
      onClose={onClose}
    >
      <TextField
        label="Name"
        name="name"
        defaultValue={schedule?.name}
        maxLength={60}
        autoComplete="off"
        required
      />
      {task.fields}
      {!task.workflow && (
        <TextAreaField
          label="Task"
          name="prompt"
          rows={4}
          defaultValue={schedule?.prompt}
          hint="Each run starts a new conversation with this. It stays silent if there is nothing to tell you."
          required
        />
      )}
      {!schedule && !task.workflow && <PlaceFields />}
      <TimingFields
        draft={draft}
        onChange={setDraft}
        zone={zone}
        previewed={isRetimed || "cron" in schedule.when}
      />
      <Disclosure label="More options">
        <SelectField label="Time zone" value={zone} onChange={(event) => setZone(event.target.value)}>
          <ZoneOptions chosen={zone} />
        </SelectField>
        {!task.workflow && (
          <TextField
            label="Time limit in minutes"
            name="limit"
            type="number"
            min={1}
            max={240}
            defaultValue={schedule?.limit_minutes ?? 15}
            required
          />
        )}
        <ChannelFields chosen={schedule?.channels} />
      </Disclosure>
    </FormDialog>
  );
}
