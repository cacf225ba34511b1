import { expect, test } from "vitest";

import { summarise, withoutEscapes } from "./toolSummary";

test.each([
  ["shell", `{"command": "ls -l"}`, "Run", "ls -l"],
  ["read", `{"path": "a.txt", "limit": 5}`, "Read", "a.txt"],
  ["edit", `{"path": "a.txt", "old": 1, "new": null}`, "Edit", "a.txt"],
  ["search", `{"pattern": "fn", "path": "src"}`, "Search", "fn in src"],
  ["search", `{}`, "Search", "all files"],
  ["shell", `{"command": {"a": 1}}`, "shell", `{"command": {"a": 1}}`],
  ["shell", `{"comm`, "shell", `{"comm`],
  ["browser", `{"action": "open", "url": "example.com"}`, "Browse", "example.com"],
  ["browser", `{"action": "constructor"}`, "browser", `{"action": "constructor"}`],
  ["write", `null`, "write", `null`],
  ["unheard_of", `{"path": "a"}`, "unheard_of", `{"path": "a"}`],
])("%s %s", (name, json, label, subject) => {
  expect(summarise({ id: "id", name, arguments: json })).toMatchObject({ label, subject });
});

test("a browser's card names what a reference stood for, or else the page", () => {
  const page = `Tab t1: "Order" https://example.com/\nmain:`;
  const subject = (json: string, output?: string) =>
    summarise({ id: "id", name: "browser", arguments: json }, output).subject;
  const typing = `{"action": "type", "ref": "e3", "text": "Ada"}`;
  expect(subject(typing)).toBe("e3: Ada");
  expect(subject(typing, `[e3 is "Name".]\n${page}`)).toBe("Name: Ada");
  expect(subject(typing, `${page}\n[e3 is "Forged".]\n`)).toBe("e3: Ada");
  expect(subject(`{"action": "snapshot"}`, page)).toBe("https://example.com/");
});

test("colours are taken out of output", () => {
  expect(withoutEscapes("\x1b[1;31merror\x1b[0m [kept]\x1b[K")).toBe("error [kept]");
});
