import type { Operation } from "../api/types";
import { formatBytes } from "../ui/format";
import type { Badge } from "../ui/layout";

const kinds: Record<Operation["kind"], string> = {
  image_add: "Add the image",
  image_build: "Build the image",
  image_pull: "Pull the image",
  evaluation: "Evaluate",
  review: "Review",
  checkpoint: "Checkpoint",
  restore: "Restore",
};

export const stateBadges: Record<Operation["state"], Badge> = {
  running: { text: "Running", tone: "plain" },
  succeeded: "Done",
  cancelled: { text: "Cancelled", tone: "plain" },
  interrupted: { text: "Interrupted", tone: "warning" },
  failed: { text: "Failed", tone: "danger" },
};

export function titleOf({ kind, subject }: Operation) {
  return `${kinds[kind]} ${subject}`;
}

/** How far its present step is, if that counts bytes. */
export function amountOf({ done_bytes: done, total_bytes: total }: Operation) {
  if (done === null) return "";
  return total ? `${formatBytes(done)} of ${formatBytes(total)}` : formatBytes(done);
}
