import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { ChannelFields, channelsOf, PlaceFields, placeOf } from "../schedules/RunFields";
import { useTask } from "../schedules/useTask";
import { FormDialog } from "../ui/Dialog";
import { Disclosure } from "../ui/Disclosure";
import { TextAreaField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { about, type Trigger } from "./queries";

interface TriggerDialogProps {
  /** Without it, the dialog adds one. */
  trigger?: Trigger;
  /** The name of the workflow that a new one is to start. */
  workflow?: string;
  onUrl?: (url: string) => void;
  onClose: () => void;
}

export function TriggerDialog({ trigger, workflow, onUrl, onClose }: TriggerDialogProps) {
  const task = useTask(trigger, workflow);
  async function save(entries: Entries) {
    const body = {
      name: entries.text("name"),
      ...task.bodyFrom(entries),
      channels: channelsOf(entries),
      per_hour: entries.number("per_hour"),
    };
    if (trigger) {
      await api.PATCH("/api/v1/triggers/{trigger}", { ...about(trigger), body });
      return refresh("triggers");
    }
    const { url } = await bodyOf(
      api.POST("/api/v1/triggers", { body: { ...body, ...placeOf(entries), workflow: task.workflow } }),
    );
    await refresh("triggers");
    onUrl?.(url);
  }

  return (
    <FormDialog
      wide
      title={trigger ? "Edit trigger" : "New trigger"}
      submit={trigger ? "Save" : "Add trigger"}
      onSubmit={save}
      onClose={onClose}
    >
      <TextField
        label="Name"
        name="name"
        defaultValue={trigger?.name}
        hint="One word, such as failed-builds."
        autoComplete="off"
        required
        {...verbatim}
      />
      {task.fields}
      {!task.workflow && (
        <TextAreaField
          label="Task"
          name="prompt"
          rows={4}
          defaultValue={trigger?.prompt}
          hint="The payload follows it, marked as untrusted. Whoever writes that may still sway the agent, so for what strangers write, choose an agent that can do little."
          required
        />
      )}
      {!trigger && !task.workflow && <PlaceFields />}
      <Disclosure label="More options">
        <TextField
          label="Most calls in an hour"
          name="per_hour"
          type="number"
          min={1}
          max={600}
          defaultValue={trigger?.per_hour ?? 30}
          required
        />
        <ChannelFields chosen={trigger?.channels} />
      </Disclosure>
    </FormDialog>
  );
}
