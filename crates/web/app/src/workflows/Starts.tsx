import { useQuery } from "@tanstack/react-query";
import { CalendarClock, Webhook } from "lucide-react";
import { useState } from "react";

import { schedulesQuery } from "../schedules/queries";
import { ScheduleDialog } from "../schedules/ScheduleDialog";
import { ScheduleRow } from "../schedules/ScheduleRow";
import { triggersQuery } from "../triggers/queries";
import { TriggerDialog } from "../triggers/TriggerDialog";
import { TriggerRow } from "../triggers/TriggerRow";
import { TriggerUrl } from "../triggers/Triggers";
import { Button } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { Rows, Section } from "../ui/layout";
import type { Workflow } from "./queries";

/** The schedules and triggers that start a workflow. */
export function Starts({ workflow: { name } }: { workflow: Workflow }) {
  const [schedules, triggers] = [useQuery(schedulesQuery), useQuery(triggersQuery)];
  const [adding, setAdding] = useState<"schedule" | "trigger">();
  const [url, setUrl] = useState<string>();
  const close = () => setAdding(undefined);
  const isOurs = ({ workflow }: { workflow: string | null }) => workflow === name;
  const rows = [
    ...(schedules.data ?? []).filter(isOurs).map((it) => <ScheduleRow key={it.id} schedule={it} />),
    ...(triggers.data ?? [])
      .filter(isOurs)
      .map((it) => <TriggerRow key={it.id} trigger={it} onUrl={setUrl} />),
  ];
  return (
    <Section
      title="What starts it"
      lead="You, your agent when you ask it to, and any schedule or trigger here."
      action={
        <div className="flex gap-2">
          <Button icon={CalendarClock} onClick={() => setAdding("schedule")}>
            New schedule
          </Button>
          <Button icon={Webhook} onClick={() => setAdding("trigger")}>
            New trigger
          </Button>
        </div>
      }
    >
      {rows.length > 0 && <Rows>{rows}</Rows>}
      <FailureNote error={schedules.error ?? triggers.error} />
      {adding === "schedule" && <ScheduleDialog workflow={name} onClose={close} />}
      {adding === "trigger" && !url && <TriggerDialog workflow={name} onUrl={setUrl} onClose={close} />}
      {url && <TriggerUrl url={url} onClose={() => setUrl(undefined)} />}
    </Section>
  );
}
