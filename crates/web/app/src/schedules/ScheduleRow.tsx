import { useMutation, useQuery } from "@tanstack/react-query";
import { CirclePlay, History, Pause, Pencil, Play, Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { Confirm, Dialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { Foreign } from "../ui/Foreign";
import { facts, formatAgo, formatUntil } from "../ui/format";
import { Row } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { about, isOpen, runsQuery, type Schedule } from "./queries";
import { RunRows } from "./RunRows";
import { ScheduleDialog } from "./ScheduleDialog";
import { StartedWorkflow } from "./StartedWorkflow";
import { useTimeZone } from "./timeZone";
import { runBadges, stateBadges } from "./words";

export function ScheduleRow({ schedule }: { schedule: Schedule }) {
  const { name, prompt, workflow, description, time_zone, agent, state, next_at, last_run, by_agent } =
    schedule;
  const [dialog, setDialog] = useState<"edit" | "history" | "delete">();
  const close = () => setDialog(undefined);
  const isAway = useTimeZone() !== time_zone;
  const isPaused = state === "paused" || state === "failed";

  const acting = useMutation({
    mutationFn: (call: () => Promise<unknown>) => call(),
    onSettled: () => refresh("schedules", "workflows"),
  });
  const runNow = () => api.POST("/api/v1/schedules/{schedule}/runs", about(schedule));
  const toggle = () =>
    api.PATCH("/api/v1/schedules/{schedule}", { ...about(schedule), body: { paused: !isPaused } });
  async function remove() {
    await api.DELETE("/api/v1/schedules/{schedule}", about(schedule));
    await refresh("schedules");
  }

  const detail = (
    <>
      {/* Whole if an agent wrote it, as it will be carried out with nobody watching. */}
      <p
        tabIndex={by_agent ? 0 : undefined}
        className={
          by_agent ? "max-h-40 overflow-y-auto whitespace-pre-line text-ink" : "line-clamp-2 text-ink"
        }
      >
        {workflow ? <StartedWorkflow workflow={workflow} /> : <Foreign text={prompt} />}
      </p>
      <p>
        {facts(
          isAway ? `${description} (${time_zone})` : description,
          agent,
          next_at && `Next ${formatUntil(next_at)}`,
          last_run &&
            `Last run ${formatAgo(last_run.due_at)}: ${runBadges[last_run.state].text.toLowerCase()}`,
        )}
      </p>
      <FailureNote error={acting.error} />
    </>
  );
  return (
    <Row title={name} badges={[stateBadges[state], by_agent && "Added by your agent"]} detail={detail}>
      <Menu
        label={`Actions for ${name}`}
        actions={[
          !isOpen(last_run) &&
            last_run?.state !== "waiting" && {
              label: "Run now",
              icon: CirclePlay,
              run: () => acting.mutate(runNow),
            },
          { label: "History", icon: History, run: () => setDialog("history") },
          { label: "Edit", icon: Pencil, run: () => setDialog("edit") },
          state !== "finished" && {
            label: isPaused ? "Resume" : "Pause",
            icon: isPaused ? Play : Pause,
            run: () => acting.mutate(toggle),
          },
          { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
        ]}
      />
      {dialog === "edit" && <ScheduleDialog schedule={schedule} onClose={close} />}
      {dialog === "history" && <HistoryDialog schedule={schedule} onClose={close} />}
      {dialog === "delete" && (
        <Confirm
          title={`Delete “${name}”?`}
          description={
            workflow
              ? "The workflow and its runs stay."
              : "Its history goes with it, and a run that is going on is stopped. Its conversations stay in the archive."
          }
          action="Delete"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}

function HistoryDialog({ schedule, onClose }: { schedule: Schedule; onClose: () => void }) {
  const runs = useQuery(runsQuery(schedule.id));
  return (
    <Dialog
      wide
      title={`Runs of “${schedule.name}”`}
      description={`In ${schedule.time_zone}.`}
      onClose={onClose}
    >
      <Loaded query={runs}>{(all) => <RunRows runs={all} zone={schedule.time_zone} />}</Loaded>
    </Dialog>
  );
}
