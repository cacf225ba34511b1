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
  ["write", `null`, "write", `null`],
  ["unheard_of", `{"path": "a"}`, "unheard_of", `{"path": "a"}`],
])("%s %s", (name, json, label, subject) => {
  expect(summarise({ id: "id", name, arguments: json })).toMatchObject({ label, subject });
});

test("colours are taken out of output", () => {
  expect(withoutEscapes("\x1b[1;31merror\x1b[0m [kept]\x1b[K")).toBe("error [kept]");
});
