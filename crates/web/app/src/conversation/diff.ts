import { diffArrays } from "diff";

/** Texts that differ in more lines than this are shown as replaced whole, as comparing them is slow. */
const MOST_EDITS = 1_000;

export interface DiffLine {
  sign: "+" | "-" | " ";
  text: string;
}

function linesOf(text: string): string[] {
  return text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
}

export function diffLines(before: string, after: string): DiffLine[] {
  const [old, current] = [linesOf(before), linesOf(after)];
  const changes = diffArrays(old, current, { maxEditLength: MOST_EDITS }) ?? [
    { value: old, added: false, removed: true },
    { value: current, added: true, removed: false },
  ];
  return changes.flatMap(({ value, added, removed }) =>
    value.map((text): DiffLine => ({ sign: added ? "+" : removed ? "-" : " ", text })),
  );
}
