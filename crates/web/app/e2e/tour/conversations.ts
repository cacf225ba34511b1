// Conversations with every kind of card. The model's words are scripted, and the tools really run.
import { expect } from "@playwright/test";

import type { Api } from "../support/fixtures";
import type { Stack } from "../support/stack";
import { LONG_TEXT, longName } from "./words";

/** Takes a turn for each of `texts` in a new conversation, and gives its id. */
export async function converse(api: Api, title: string, ...texts: string[]) {
  const { id } = await api<{ id: string }>("POST", "/conversations", { agent: "assistant" });
  await api("PATCH", `/conversations/${id}`, { title });
  for (const text of texts) {
    await api("POST", `/conversations/${id}/messages`, { text });
    await expect.poll(() => api("GET", `/conversations/${id}`)).toMatchObject({ running: false });
  }
  return id;
}

const filter = (separator: string) => `grep -E '^[0-9]{4}${separator}' sales.csv |`;

const FILES = String.raw`
mkdir invoices
echo 'Send the report on the first of each month.' > notes.md
printf '%s\n' 2026-01-31,15900 2026-02-28,18400 2026/03/31,23150 > sales.csv
printf '%s\n' '#!/bin/sh' "${filter("-")}" '  cut -c6-7,11-' > report.sh
`;

const ANSWER = `The March rows write their dates with slashes, and the filter skipped them. \`report.sh\` now reads both forms, and **March is your best month**:

| Month | Revenue |
| --- | --: |
| January | €15,900 |
| February | €18,400 |
| March | €23,150 |`;

/** A small repair, as the README shows it. */
export async function repairReport(api: Api, stack: Stack) {
  const question = "Why is March missing from the report?";
  await api("POST", "/agents/assistant/exec", { command: ["sh", "-ec", FILES] });
  await stack.script([
    { after: question, tool: "shell", arguments: { command: "cat report.sh sales.csv" } },
    {
      after: "2026/03/31",
      tool: "edit",
      arguments: { path: "report.sh", old: filter("-"), new: filter("[-/]") },
    },
    { after: "03,23150", text: ANSWER },
    { after: "report.sh", tool: "shell", arguments: { command: "sh report.sh" } },
  ]);
  const id = await converse(api, question, question);
  await stack.script([]);
  return id;
}

const MARKDOWN = `# Findings

${LONG_TEXT}

- [x] Read \`${longName(90)}\`
- [ ] Ask [the supplier](https://supplier.invalid/)

> Prices are *without* tax.

\`\`\`python
def total(rows):  # ${longName(120)}
    return sum(row["price"] * 1.2 for row in rows)
\`\`\`

|${" Quarter |".repeat(14)}
|${" --- |".repeat(14)}
|${" 1,000,000 |".repeat(14)}`;

export function everyCard(api: Api) {
  const call = (tool: string, given: object) => `call: ${tool} ${JSON.stringify(given)}`;
  const path = `${longName(120)}.txt`;
  return converse(
    api,
    longName(80),
    call("todo", { list: `[x] Read the logs\n[>] ${LONG_TEXT}\n[ ] Write it up` }),
    call("write", { path, content: `${LONG_TEXT}\n`.repeat(20) }),
    call("share", { path }),
    call("subagent", { task: "run: seq 40; false" }),
    `say: ${MARKDOWN}`,
  );
}
