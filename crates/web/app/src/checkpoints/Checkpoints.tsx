import { useQuery } from "@tanstack/react-query";
import { History, Plus, Timer } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { RunningOperations } from "../operations/OperationProgress";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { facts, formatBytes } from "../ui/format";
import { Rows } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { CheckpointRow } from "./CheckpointRow";
import { type CheckpointStatus, checkpointsQuery, type WhichBox } from "./queries";
import { describeTimer, TimerDialog } from "./TimerDialog";

function describeUse({ stored_bytes, quota_bytes }: CheckpointStatus) {
  return `${formatBytes(stored_bytes)}${quota_bytes === null ? "" : ` of ${formatBytes(quota_bytes)}`} stored`;
}

export function Checkpoints({ which, visible = true }: { which: WhichBox; visible?: boolean }) {
  const query = useQuery({ ...checkpointsQuery(which), enabled: visible });
  const [dialog, setDialog] = useState<"new" | "timer">();
  const [begun, setBegun] = useState<string>();
  const close = () => setDialog(undefined);

  async function save(entries: Entries) {
    const request = { params: { query: which }, body: { name: entries.text("name") } };
    setBegun((await bodyOf(api.POST("/api/v1/checkpoints", request))).id);
  }

  const empty = (
    <Empty icon={History} title="No checkpoints yet">
      Save the box’s files before a risky change, or set a timer. You can then go back to them.
    </Empty>
  );
  return (
    <Loaded query={query}>
      {({ status, all }) => (
        <section aria-label="Checkpoints" className="flex flex-col gap-3">
          <div className="flex flex-wrap items-center justify-end gap-2">
            {status.may_restore && (
              <Button icon={Timer} onClick={() => setDialog("timer")}>
                Timer
              </Button>
            )}
            <Button tone="primary" icon={Plus} onClick={() => setDialog("new")}>
              New checkpoint
            </Button>
          </div>
          {status.trouble && <Note tone="warning">The timer’s last checkpoint failed. {status.trouble}</Note>}
          <RunningOperations
            kinds={["checkpoint", "restore"]}
            boxId={status.box_id}
            begun={begun}
            onEnd={({ kind }) => refresh("checkpoints", ...(kind === "restore" ? ["files", "boxes"] : []))}
          />
          <Rows empty={empty}>
            {all.map((checkpoint) => (
              <CheckpointRow
                key={checkpoint.id}
                checkpoint={checkpoint}
                mayRestore={status.may_restore}
                onBegin={setBegun}
              />
            ))}
          </Rows>
          <p className="text-center text-xs text-muted">
            {facts(describeTimer(status), describeUse(status))}
          </p>
          {dialog === "timer" && <TimerDialog which={which} timer={status.timer} onClose={close} />}
          {dialog === "new" && (
            <FormDialog
              title="New checkpoint"
              description="It saves the box’s files, and stores only what has changed. The box goes on running."
              submit="Save"
              onSubmit={save}
              onClose={close}
            >
              <TextField
                label="Name"
                name="name"
                placeholder="Before the upgrade"
                maxLength={64}
                autoComplete="off"
                required
              />
            </FormDialog>
          )}
        </section>
      )}
    </Loaded>
  );
}

export function BoxCheckpoints({ agent, visible }: { agent: string; visible: boolean }) {
  return (
    <div className="min-h-0 grow overflow-y-auto p-3">
      <Checkpoints which={{ agent }} visible={visible} />
    </div>
  );
}
