import { expect, test } from "vitest";

import type { FileEntry } from "../api/types";
import { choicesFor, complete, mentionAt } from "./mention";

const entry = (name: string, kind = "file") => ({ name, kind }) as FileEntry;
const atEnd = (text: string) => mentionAt(text, text.length);

test("a mention starts at a word's start and runs to the caret", () => {
  expect(atEnd("see @my\\ notes/pl")).toEqual({ start: 4, end: 17, folder: "my notes/", prefix: "pl" });
  expect(mentionAt("@ab cd", 2)).toMatchObject({ folder: "", prefix: "a" });
  expect(["ada@example.com", "@done ", "none"].map(atEnd)).toEqual([undefined, undefined, undefined]);
});

test("choices are ranked, and completing one keeps the text around it", () => {
  const mention = { start: 2, end: 5, folder: "", prefix: "pl" };
  const names = ["apple", ".plan", "Plan B", "plot\n", "other"].map((name) => entry(name));
  expect(choicesFor(mention, names).map(({ name }) => name)).toEqual(["Plan B", "apple"]);
  expect(complete("a @pl!", mention, entry("Plan B"))).toEqual({ text: "a @Plan\\ B !", caret: 11 });
  expect(complete("a @pl", mention, entry("plans", "folder")).text).toBe("a @plans/");
});
