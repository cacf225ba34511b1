import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Failure } from "../api/failure";
import type { BoxAction, BoxInfo } from "../api/types";
import { Confirm } from "../ui/Dialog";
import { capitalise, plural } from "../ui/format";
import { holderName } from "./holders";

const BOXES_IN_A_REQUEST = 200;

const consequences: Record<BoxAction, string> = {
  hibernate:
    "All that runs there is frozen, and goes on when the box is next used. Where the server cannot freeze a box, it stops instead.",
  stop: "All that runs there ends, a turn or a terminal too. Files stay.",
  restart: "All that runs there ends, and it starts with its agent’s present limits. Files stay.",
  reset_system: "All that was installed or changed outside the home is deleted for good. The home stays.",
  reset: "Every file there is deleted for good. Conversations, memory, rooms and checkpoints stay.",
};

const verbOf = (action: BoxAction) => (action === "reset_system" ? "Reset" : capitalise(action));

export type Ask = (action: BoxAction, boxes: BoxInfo[]) => void;

interface BoxActionDialogProps {
  action: BoxAction;
  boxes: BoxInfo[];
  onDone: () => void;
  onClose: () => void;
}

export function BoxActionDialog({ action, boxes, onDone, onClose }: BoxActionDialogProps) {
  return (
    <Confirm
      title={`${verbOf(action)} ${action === "reset_system" ? "the system in " : ""}${nameOf(boxes)}?`}
      description={consequences[action]}
      action={verbOf(action)}
      onConfirm={() => act(action, boxes).then(onDone)}
      onClose={onClose}
    />
  );
}

export function nameOf(boxes: BoxInfo[]) {
  const [only] = boxes;
  if (!only || boxes.length > 1) return plural(boxes.length, "box", "boxes");
  const holder = holderName(only.member);
  return only.kind === "workbench" ? `the workbench of ${holder}` : `the box of ${holder} with ${only.agent}`;
}

async function act(action: BoxAction, boxes: BoxInfo[]) {
  const failures: string[] = [];
  for (let from = 0; from < boxes.length; from += BOXES_IN_A_REQUEST) {
    const ids = boxes.slice(from, from + BOXES_IN_A_REQUEST).map(({ id }) => id);
    const { items } = await bodyOf(api.POST("/api/v1/box-actions", { body: { action, boxes: ids } }));
    failures.push(...items.flatMap(({ failure }) => failure ?? []));
  }
  await refresh("boxes");
  const [first] = failures;
  if (first) throw new Failure(`It failed for ${plural(failures.length, "box", "boxes")}.`, first);
}
