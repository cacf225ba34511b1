import { keepSocket } from "../api/socket";
import type { Frame } from "../api/types";
import type { Update } from "./transcript";

/** Frames are handed on in batches, so that a fast model or a long history draws a few times only. */
const BATCH_MS = 30;

export interface FeedListener {
  onUpdates: (updates: Update[]) => void;
  onLost: () => void;
}

/** Follows the socket at `path`, and after any break resumes from the last event. Returns how to stop. */
export function followFrames(path: string, after: number, { onUpdates, onLost }: FeedListener): () => void {
  let seq = after;
  let batch: Update[] = [];
  let batchTimer: ReturnType<typeof setTimeout> | undefined;

  function flush() {
    clearTimeout(batchTimer);
    if (batch.length > 0) onUpdates(batch);
    batch = [];
  }

  function enqueue(update: Update) {
    if (batch.push(update) === 1) batchTimer = setTimeout(flush, BATCH_MS);
  }

  const stop = keepSocket<Frame>(() => `${path}?after=${seq}`, {
    onOpen: () => enqueue({ type: "connected" }),
    onMessage(frame) {
      if (frame.type !== "delta") seq = frame.seq;
      enqueue(frame);
    },
    onLost() {
      flush();
      onLost();
    },
  });

  return () => {
    clearTimeout(batchTimer);
    stop();
  };
}
