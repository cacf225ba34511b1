import { useMutation, useQuery } from "@tanstack/react-query";
import { History, Link2, Pause, Pencil, Play, Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { RunRows } from "../schedules/RunRows";
import { StartedWorkflow } from "../schedules/StartedWorkflow";
import { useTimeZone } from "../schedules/timeZone";
import { Confirm, Dialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { facts, formatAgo } from "../ui/format";
import { Row } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { about, runsQuery, type Trigger } from "./queries";
import { TriggerDialog } from "./TriggerDialog";

export function TriggerRow({ trigger, onUrl }: { trigger: Trigger; onUrl: (url: string) => void }) {
  const { name, prompt, workflow, agent, project, per_hour, paused, has_url, last_run_at } = trigger;
  const [dialog, setDialog] = useState<"edit" | "history" | "renew" | "delete">();
  const close = () => setDialog(undefined);

  const toggling = useMutation({
    mutationFn: () =>
      api.PATCH("/api/v1/triggers/{trigger}", { ...about(trigger), body: { paused: !paused } }),
    onSettled: () => refresh("triggers"),
  });
  async function renew() {
    const { url } = await bodyOf(api.POST("/api/v1/triggers/{trigger}/url", about(trigger)));
    await refresh("triggers");
    onUrl(url);
  }
  async function remove() {
    await api.DELETE("/api/v1/triggers/{trigger}", about(trigger));
    await refresh("triggers");
  }

  const lastRun = last_run_at ? `Last called ${formatAgo(last_run_at)}` : "Never called";
  const detail = (
    <>
      <p className="line-clamp-2 text-ink">{workflow ? <StartedWorkflow workflow={workflow} /> : prompt}</p>
      <p>{facts(agent, project, `${per_hour} an hour at most`, lastRun)}</p>
      <FailureNote error={toggling.error} />
    </>
  );
  return (
    <Row
      title={name}
      badges={[
        paused && { text: "Paused", tone: "plain" },
        !has_url && { text: "Needs a new URL", tone: "warning" },
      ]}
      detail={detail}
    >
      <Menu
        label={`Actions for ${name}`}
        actions={[
          { label: "History", icon: History, run: () => setDialog("history") },
          { label: "Edit", icon: Pencil, run: () => setDialog("edit") },
          { label: paused ? "Resume" : "Pause", icon: paused ? Play : Pause, run: () => toggling.mutate() },
          { label: "New URL", icon: Link2, run: () => setDialog("renew") },
          { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
        ]}
      />
      {dialog === "edit" && <TriggerDialog trigger={trigger} onClose={close} />}
      {dialog === "history" && <HistoryDialog trigger={trigger} onClose={close} />}
      {dialog === "renew" && (
        <Confirm
          title={`Give “${name}” a new URL?`}
          description="The one before it stops working at once."
          action="Replace URL"
          onConfirm={renew}
          onClose={close}
        />
      )}
      {dialog === "delete" && (
        <Confirm
          title={`Delete “${name}”?`}
          description={
            workflow
              ? "Its URL stops working. The workflow and its runs stay."
              : "Its URL stops working, and its runs are stopped. Their conversations stay in the archive."
          }
          action="Delete"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}

function HistoryDialog({ trigger, onClose }: { trigger: Trigger; onClose: () => void }) {
  const runs = useQuery(runsQuery(trigger.id));
  const zone = useTimeZone();
  return (
    <Dialog wide title={`Runs of “${trigger.name}”`} onClose={onClose}>
      <Loaded query={runs}>{(all) => <RunRows runs={all} zone={zone} />}</Loaded>
    </Dialog>
  );
}
