import { expect, test } from "vitest";

import { diffLines } from "./diff";

test.each([
  ["a\nb\nc", "a\nB\nc", [" a", "-b", "+B", " c"]],
  ["", "a\nb\n", ["+a", "+b"]],
  ["a\n", "", ["-a"]],
  ["a", "a\nb", [" a", "+b"]],
  ["a\r\nb\r\n", "a\nc\n", [" a", "-b", "+c"]],
])("%j to %j", (before, after, expected) => {
  expect(diffLines(before, after).map(({ sign, text }) => sign + text)).toEqual(expected);
});

test("texts too different to compare still show every line", () => {
  const numbered = (prefix: string) => Array.from({ length: 2_000 }, (_, line) => `${prefix}${line}`);
  const lines = diffLines(numbered("old").join("\n"), numbered("new").join("\n"));
  const signed = (sign: string) => lines.filter((line) => line.sign === sign).map((line) => line.text);
  expect([signed("-"), signed("+")]).toEqual([numbered("old"), numbered("new")]);
});
