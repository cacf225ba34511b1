import { expect, test } from "vitest";

import type { Frame } from "../api/types";
import {
  advance,
  emptyTranscript,
  LIVE_OUTPUT_LENGTH,
  type ToolUse,
  type Transcript,
  type Update,
} from "./transcript";

const stamp = (seq: number) => ({ seq, turn: "turn", at: "2026-01-01T00:00:00Z" });
const user = (seq: number, text: string): Frame => ({ ...stamp(seq), type: "user", author: "ada", text });
const reply = (seq: number, text: string, ...calls: string[]): Frame => ({
  ...stamp(seq),
  type: "assistant",
  text,
  reasoning: "",
  tool_calls: calls.map((id) => ({ id, name: "shell", arguments: "{}" })),
  model: "model",
  partial: false,
  usage: { input_tokens: 1, output_tokens: 1, estimated: false },
});
const result = (seq: number, call_id: string, output: string): Frame => ({
  ...stamp(seq),
  type: "tool_result",
  call_id,
  output,
  is_error: false,
});
const sideCall = (seq: number, parent: string | null, id: string): Frame => ({
  ...stamp(seq),
  type: "side_call",
  parent,
  call: { id, name: "shell", arguments: "{}" },
});
const sideResult = (seq: number, call_id: string): Frame => ({
  ...stamp(seq),
  type: "side_result",
  call_id,
  output: "ok",
  is_error: false,
});
const notice = (seq: number): Frame => ({ ...stamp(seq), type: "notice", text: "Retrying." });
const ended = (seq: number): Frame => ({
  ...stamp(seq),
  type: "turn_ended",
  outcome: "completed",
  cause: null,
  remedy: null,
});
const text = (text: string): Frame => ({ type: "delta", kind: "text", call_id: null, text });
const printed = (call_id: string, text: string): Frame => ({
  type: "delta",
  kind: "tool_output",
  call_id,
  text,
});
const connected: Update = { type: "connected" };

function card({ call, live, result, steps }: ToolUse): string {
  const inside = steps ? `(${steps.map(card).join(" ")})` : "";
  return call.id + inside + (result ? `=${result.is_error ? "failed" : result.output}` : `…${live}`);
}

function outline({ entries, draft, running }: Transcript): string {
  const lines = entries.map((entry) => {
    if (entry.type === "tool") return card(entry);
    if (entry.type === "compaction") return entry.summary;
    if (entry.type === "shared") return entry.file.name;
    return entry.type === "turn_ended" ? "end" : entry.text;
  });
  return [...lines, draft.text && `draft:${draft.text}`, running && "running"].filter(Boolean).join(" | ");
}

const cases: [string, Update[], string][] = [
  ["deltas join into a draft", [user(1, "Hi"), text("Hel"), text("lo")], "Hi | draft:Hello | running"],
  [
    "the stored reply replaces its draft",
    [user(1, "Hi"), text("Hel"), reply(2, "Hello"), ended(3)],
    "Hi | Hello | end",
  ],
  [
    "a retry starts the draft anew",
    [user(1, "Hi"), text("a"), notice(2), text("b")],
    "Hi | Retrying. | draft:b | running",
  ],
  [
    "steering leaves the draft",
    [user(1, "Hi"), text("a"), user(2, "No"), text("b")],
    "Hi | No | draft:ab | running",
  ],
  ["a replayed event counts once", [user(1, "Hi"), connected, user(1, "Hi"), ended(2)], "Hi | end"],
  [
    "a new connection resends the draft",
    [user(1, "Hi"), text("a"), connected, text("ab")],
    "Hi | draft:ab | running",
  ],
  [
    "and the live output",
    [reply(1, "", "x"), printed("x", "1"), connected, printed("x", "12")],
    "x…12 | running",
  ],
  [
    "parallel calls keep their own output",
    [reply(1, "", "x", "y"), printed("x", "1"), printed("y", "2"), result(2, "y", "done")],
    "x…1 | y=done | running",
  ],
  [
    "a later turn may use an id again",
    [reply(1, "", "x"), result(2, "x", "old"), ended(3), reply(4, "", "x"), result(5, "x", "new")],
    "x=old | end | x=new | running",
  ],
  [
    "output for no open call is dropped",
    [reply(1, "", "x"), result(2, "x", "ok"), printed("x", "late")],
    "x=ok | running",
  ],
  [
    "a sub-agent's calls go into its own card",
    [reply(1, "", "x", "y"), sideCall(2, "y", "a"), sideCall(3, "x", "b"), sideResult(4, "a")],
    "x(b…)… | y(a=ok)… | running",
  ],
  [
    "the end of a turn ends its side calls",
    [sideCall(1, null, "a"), reply(2, "", "x"), sideCall(3, "x", "b"), result(4, "x", "cut"), ended(5)],
    "a=failed | x(b=failed)=cut | end",
  ],
];

test.each(cases)("%s, however the frames are batched", (_, updates, expected) => {
  for (let cut = 0; cut <= updates.length; cut++) {
    const first = advance(emptyTranscript, updates.slice(0, cut));
    const untouched = structuredClone(first);
    expect(outline(advance(first, updates.slice(cut)))).toBe(expected);
    expect(first).toEqual(untouched);
  }
});

test("live output keeps its end, within a bound", () => {
  const { entries } = advance(emptyTranscript, [
    reply(1, "", "x"),
    printed("x", "a".repeat(LIVE_OUTPUT_LENGTH)),
    printed("x", "z"),
  ]);
  expect(entries[1]).toMatchObject({ live: `${"a".repeat(LIVE_OUTPUT_LENGTH - 1)}z` });
});

test("an entry that did not change stays the same object", () => {
  const before = advance(emptyTranscript, [user(1, "Hi"), reply(2, "", "x")]);
  expect(advance(before, [printed("x", "1"), connected]).entries[0]).toBe(before.entries[0]);
});
