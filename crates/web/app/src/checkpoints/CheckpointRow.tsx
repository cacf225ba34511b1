import { Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { Confirm, FormDialog } from "../ui/Dialog";
import { Checkbox } from "../ui/Field";
import { facts, formatBytes, formatMoment, plural } from "../ui/format";
import { Row } from "../ui/layout";
import { Menu } from "../ui/Menu";
import { about, type Checkpoint } from "./queries";

interface CheckpointRowProps {
  checkpoint: Checkpoint;
  mayRestore: boolean;
  /** Given the id of a restore's operation. */
  onBegin: (id: string) => void;
}

export function CheckpointRow({ checkpoint, mayRestore, onBegin }: CheckpointRowProps) {
  const { name, made_by, created_at, size_bytes, added_bytes, left_out, has_overlay } = checkpoint;
  const [dialog, setDialog] = useState<"restore" | "remove">();
  const close = () => setDialog(undefined);

  async function remove() {
    await api.DELETE("/api/v1/checkpoints/{checkpoint}", about(checkpoint));
    await refresh("checkpoints");
  }

  const detail = (
    <>
      <p>{facts(formatMoment(created_at), `by ${made_by ?? "the timer"}`)}</p>
      <p>
        {facts(
          formatBytes(size_bytes),
          `added ${formatBytes(added_bytes)}`,
          has_overlay && "with the system’s changes",
        )}
      </p>
    </>
  );
  const lacks = left_out > 0 && ({ text: `Lacks ${plural(left_out, "item")}`, tone: "warning" } as const);
  return (
    <Row title={name} badges={[lacks]} detail={detail}>
      {mayRestore && (
        <>
          <Button onClick={() => setDialog("restore")}>Restore</Button>
          <Menu
            label={`Actions for ${name}`}
            actions={[{ label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("remove") }]}
          />
        </>
      )}
      {dialog === "restore" && <RestoreDialog checkpoint={checkpoint} onBegin={onBegin} onClose={close} />}
      {dialog === "remove" && (
        <Confirm
          title={`Delete “${name}”?`}
          description="What only this checkpoint has is erased for good. The box’s files stay as they are."
          action="Delete"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}

type RestoreDialogProps = Omit<CheckpointRowProps, "mayRestore"> & { onClose: () => void };

function RestoreDialog({ checkpoint, onBegin, onClose }: RestoreDialogProps) {
  const [saves, setSaves] = useState(true);

  async function restore() {
    const request = { ...about(checkpoint), body: { discard_present: !saves } };
    onBegin((await bodyOf(api.POST("/api/v1/checkpoints/{checkpoint}/restore", request))).id);
  }

  return (
    <FormDialog
      title={`Restore “${checkpoint.name}”?`}
      description={`The box stops, and its files become those of ${formatMoment(checkpoint.created_at)}. Conversations, memory and rooms stay.`}
      submit={saves ? "Restore" : "Restore, and lose the present files"}
      tone={saves ? "primary" : "danger"}
      onSubmit={restore}
      onClose={onClose}
    >
      <Checkbox
        label="Save the present files first, so that this can be undone"
        checked={saves}
        onChange={({ target }) => setSaves(target.checked)}
      />
    </FormDialog>
  );
}
