import { useMutation, useQuery } from "@tanstack/react-query";
import { Pencil, Play, PowerOff } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { agentsQuery } from "../api/queries";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { Checkbox, SelectField, TextAreaField, TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { facts } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { Note } from "../ui/Note";
import { formatDue } from "./ItemCard";
import { type Briefing, briefingQuery } from "./queries";

export function BriefingSection() {
  const status = useQuery(briefingQuery);
  const [editing, setEditing] = useState(false);
  const briefing = status.data?.briefing;
  return (
    <Section
      title="Morning briefing"
      lead="Your agent writes a few lines on the day ahead, from your reminders and what it knows of you."
      action={briefing === null && <Button onClick={() => setEditing(true)}>Turn on</Button>}
    >
      <Loaded query={status}>
        {({ briefing }) => briefing && <Summary briefing={briefing} onEdit={() => setEditing(true)} />}
      </Loaded>
      {editing && <BriefingDialog briefing={briefing ?? undefined} onClose={() => setEditing(false)} />}
    </Section>
  );
}

function Summary({ briefing, onEdit }: { briefing: Briefing; onEdit: () => void }) {
  const { at, weekdays_only, agent, next_at } = briefing;
  const running = useMutation({ mutationFn: () => bodyOf(api.POST("/api/v1/briefing/runs")) });
  const stopping = useMutation({
    mutationFn: () => api.DELETE("/api/v1/briefing"),
    onSettled: () => refresh("briefing"),
  });
  return (
    <>
      <Rows>
        <Row
          title={`${weekdays_only ? "Weekdays" : "Every day"} at ${at}`}
          detail={facts(`By ${agent}`, `next on ${formatDue(next_at)}`)}
        >
          <Menu
            label="Actions for the briefing"
            actions={[
              { label: "Write one now", icon: Play, run: () => running.mutate() },
              { label: "Edit", icon: Pencil, run: onEdit },
              { label: "Turn off", icon: PowerOff, destroys: true, run: () => stopping.mutate() },
            ]}
          />
        </Row>
      </Rows>
      {running.data && (
        <Note tone={running.data.cause ? "warning" : "good"}>
          {running.data.cause ?? "It comes to your inbox once it is written."}
        </Note>
      )}
      <FailureNote error={running.error ?? stopping.error} />
    </>
  );
}

function BriefingDialog({ briefing, onClose }: { briefing?: Briefing; onClose: () => void }) {
  const agents = useQuery(agentsQuery).data ?? [];
  async function save(entries: Entries) {
    const body = {
      at: entries.text("at"),
      weekdays_only: entries.text("weekdays") !== "",
      instructions: entries.text("instructions"),
      agent: entries.text("agent") || undefined,
    };
    await api.PUT("/api/v1/briefing", { body });
    await refresh("briefing");
  }
  return (
    <FormDialog title="Morning briefing" submit="Save" onSubmit={save} onClose={onClose}>
      <TextField
        label="Time"
        name="at"
        type="time"
        required
        defaultValue={briefing?.at ?? "07:30"}
        hint="In your account’s time zone."
      />
      <Checkbox label="Only from Monday to Friday" name="weekdays" defaultChecked={briefing?.weekdays_only} />
      {agents.length > 1 && (
        <SelectField label="Agent" name="agent" defaultValue={briefing?.agent}>
          {agents.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </SelectField>
      )}
      <TextAreaField
        label="What else to cover"
        name="instructions"
        rows={3}
        defaultValue={briefing?.instructions}
        placeholder="The weather in Berlin, and my unread mail."
      />
    </FormDialog>
  );
}
