import type { Agent } from "../api/types";
import { facts, formatDate } from "../ui/format";

/** Whoever chooses the image can steer a box, so every member sees which it is, and since when. */
export function ImageLine({ agent, className }: { agent: Agent; className?: string }) {
  const { image, root, image_changed_at: changed } = agent;
  if (!image && !root && !changed) return null;
  return (
    <p className={className}>
      {facts(
        `Image: ${image ?? "the default"}`,
        root && "with root",
        changed && `changed ${formatDate(changed)}`,
      )}
    </p>
  );
}
