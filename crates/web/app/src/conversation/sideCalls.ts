// Calls that the conversation's model does not see: a sub-agent's, and those that save to memory before a compaction.
import type { Event } from "../api/types";
import type { Entry, ToolUse } from "./transcript";

type EventOf<Type> = Extract<Event, { type: Type }>;
type Result = NonNullable<ToolUse["result"]>;

const CUT_SHORT = "It was stopped before it had a result, and may or may not have run.";

/** A sub-agent's call goes into its card, and any other into the transcript itself. */
export function addSideCall(entries: Entry[], { seq, parent, call }: EventOf<"side_call">) {
  const step: Entry & ToolUse = { key: `${seq}`, type: "tool", call, live: "", aside: true };
  const index = entries.findLastIndex((it) => it.type === "tool" && !it.result && it.call.id === parent);
  const card = entries[index];
  if (card?.type === "tool") entries[index] = { ...card, steps: [...(card.steps ?? []), step] };
  else entries.push(step);
}

export function addSideResult(entries: Entry[], event: EventOf<"side_result">) {
  settle(entries, event, (step) => step.call.id === event.call_id);
}

/** The end of a turn is all that the log says of a side call that it cut short. */
export function endSideCalls(entries: Entry[], end: EventOf<"turn_ended">) {
  settle(entries, { ...end, call_id: "", output: CUT_SHORT, is_error: true }, () => true);
}

function settle(
  entries: Entry[],
  outcome: Omit<EventOf<"side_result">, "type">,
  meant: (step: ToolUse) => boolean,
) {
  const result: Result = { ...outcome, type: "tool_result" };
  const awaits = (step: ToolUse) => Boolean(step.aside) && !step.result && meant(step);
  const thisTurn = entries.findLastIndex((entry) => entry.type === "turn_ended") + 1;
  entries.slice(thisTurn).forEach((entry, at) => {
    if (entry.type !== "tool") return;
    if (awaits(entry)) entries[thisTurn + at] = { ...entry, result };
    else if (entry.steps?.some(awaits)) {
      const steps = entry.steps.map((step) => (awaits(step) ? { ...step, result } : step));
      entries[thisTurn + at] = { ...entry, steps };
    }
  });
}
