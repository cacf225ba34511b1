// What a conversation looks like after a sequence of frames. Pure, so that it is tested as data.
import type { Delta, Event, Frame, ToolCall } from "../api/types";
import { addSideCall, addSideResult, endSideCalls } from "./sideCalls";

/** The live output kept of one tool call, in characters. The start makes way. */
export const LIVE_OUTPUT_LENGTH = 64 * 1024;

type EventOf<Type> = Extract<Event, { type: Type }>;

export type TurnEnd = EventOf<"turn_ended">;

export interface ToolUse {
  type: "tool";
  call: ToolCall;
  live: string;
  result?: EventOf<"tool_result">;
  /** The conversation's model does not see it. */
  aside?: boolean;
  /** A sub-agent's own calls. */
  steps?: ToolUse[];
}

export type Entry = { key: string } & (
  Exclude<Event, { type: "tool_result" | "side_call" | "side_result" }> | ToolUse
);

export interface Transcript {
  /** An entry keeps its identity until it changes, so that only what changed is drawn again. */
  entries: Entry[];
  /** The reply that is still being written. */
  draft: { text: string; reasoning: string };
  running: boolean;
  seq: number;
}

const NO_DRAFT = { text: "", reasoning: "" };

export const emptyTranscript: Transcript = { entries: [], draft: NO_DRAFT, running: false, seq: 0 };

/** `connected` comes first on each connection, as the server then sends the drafts from their start. */
export type Update = Frame | { type: "connected" };

export function advance(before: Transcript, updates: Update[]): Transcript {
  const transcript = { ...before, entries: [...before.entries] };
  for (const update of updates) {
    if (update.type === "connected") dropDrafts(transcript);
    else if (update.type === "delta") addDelta(transcript, update);
    else if (update.seq > transcript.seq) addEvent(transcript, update);
  }
  return transcript;
}

export function isPendingTool(entry: Entry): entry is Entry & ToolUse {
  return entry.type === "tool" && !entry.result;
}

function dropDrafts(transcript: Transcript) {
  transcript.draft = NO_DRAFT;
  transcript.entries = transcript.entries.map((entry) =>
    isPendingTool(entry) ? { ...entry, live: "" } : entry,
  );
}

function addDelta(transcript: Transcript, { kind, call_id, text }: Delta) {
  if (kind === "tool_output") {
    changeTool(transcript, call_id, (tool) => ({ live: (tool.live + text).slice(-LIVE_OUTPUT_LENGTH) }));
  } else {
    transcript.draft = { ...transcript.draft, [kind]: transcript.draft[kind] + text };
  }
}

function addEvent(transcript: Transcript, event: Event) {
  transcript.seq = event.seq;
  transcript.running = event.type !== "turn_ended";
  if (event.type === "tool_result") {
    changeTool(transcript, event.call_id, () => ({ live: "", result: event }));
    return;
  }
  if (event.type === "side_call") return addSideCall(transcript.entries, event);
  if (event.type === "side_result") return addSideResult(transcript.entries, event);
  if (event.type === "turn_ended") endSideCalls(transcript.entries, event);
  // A steering message or a file can arrive while the reply is still being written.
  if (event.type !== "user" && event.type !== "shared") transcript.draft = NO_DRAFT;
  transcript.entries.push({ ...event, key: `${event.seq}` });
  if (event.type === "assistant") {
    event.tool_calls.forEach((call, index) => {
      transcript.entries.push({ key: `${event.seq}.${index}`, type: "tool", call, live: "" });
    });
  }
}

/** Ids are unique only within a turn, so a call is looked for among those that still lack a result. */
function changeTool(
  { entries }: Transcript,
  id: Delta["call_id"],
  change: (tool: ToolUse) => Partial<ToolUse>,
) {
  const index = entries.findLastIndex((entry) => isPendingTool(entry) && entry.call.id === id);
  const tool = entries[index];
  if (tool?.type === "tool") entries[index] = { ...tool, ...change(tool) };
}
