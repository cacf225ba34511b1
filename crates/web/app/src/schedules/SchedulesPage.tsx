import { useQuery } from "@tanstack/react-query";
import { CalendarClock, Plus } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { Sheet } from "../shell/Sheet";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { schedulesQuery } from "./queries";
import { ScheduleDialog } from "./ScheduleDialog";
import { ScheduleRow } from "./ScheduleRow";

export function SchedulesPage() {
  const me = useMe();
  const schedules = useQuery(schedulesQuery);
  const [adding, setAdding] = useState(false);
  const empty = (
    <Empty icon={CalendarClock} title="No schedules yet">
      Add one, or tell your agent: “Every weekday at nine, sum up the news for me.”
    </Empty>
  );
  return (
    <Sheet roomy title="Schedules">
      <Section
        title="Your schedules"
        lead="Your agent does these by itself, within your budgets and policies. Its answers go to your inbox."
        action={
          atLeast(me, "member") && (
            <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
              New schedule
            </Button>
          )
        }
      >
        <Loaded query={schedules}>
          {(all) => (
            <Rows empty={empty}>
              {all.map((schedule) => (
                <ScheduleRow key={schedule.id} schedule={schedule} />
              ))}
            </Rows>
          )}
        </Loaded>
      </Section>
      {adding && <ScheduleDialog onClose={() => setAdding(false)} />}
    </Sheet>
  );
}
