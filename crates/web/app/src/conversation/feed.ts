import { openSocket } from "../api/client";
import type { Frame } from "../api/types";
import type { Update } from "./transcript";

/** Frames are handed on in batches, so that a fast model or a long history draws a few times only. */
const BATCH_MS = 30;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 10_000;

export interface FeedListener {
  onUpdates: (updates: Update[]) => void;
  onLost: () => void;
}

/** Follows a conversation's frames, and after any break resumes from the last event. Returns how to stop. */
export function followConversation(id: string, { onUpdates, onLost }: FeedListener): () => void {
  let seq = 0;
  let batch: Update[] = [];
  let retryMs = FIRST_RETRY_MS;
  let socket: WebSocket | undefined;
  let retryTimer: ReturnType<typeof setTimeout> | undefined;
  let batchTimer: ReturnType<typeof setTimeout> | undefined;

  function flush() {
    clearTimeout(batchTimer);
    if (batch.length > 0) onUpdates(batch);
    batch = [];
  }

  function enqueue(update: Update) {
    if (batch.push(update) === 1) batchTimer = setTimeout(flush, BATCH_MS);
  }

  function disconnect() {
    clearTimeout(retryTimer);
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }

  function connect() {
    disconnect();
    socket = openSocket(`/api/v1/conversations/${encodeURIComponent(id)}/socket?after=${seq}`);
    socket.onopen = () => {
      retryMs = FIRST_RETRY_MS;
      enqueue({ type: "connected" });
    };
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      const frame = JSON.parse(data) as Frame;
      if (frame.type !== "delta") seq = frame.seq;
      enqueue(frame);
    };
    socket.onclose = () => {
      flush();
      onLost();
      retryTimer = setTimeout(connect, retryMs);
      retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
    };
  }

  // A phone that slept or changed networks can hold a dead socket that never reports it.
  const following = new AbortController();
  const { signal } = following;
  window.addEventListener("online", connect, { signal });
  document.addEventListener("visibilitychange", () => document.hidden || connect(), { signal });
  connect();

  return () => {
    following.abort();
    clearTimeout(batchTimer);
    disconnect();
  };
}
