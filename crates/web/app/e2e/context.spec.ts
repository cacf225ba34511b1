import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import {
  answers,
  button,
  chooseFromMenu,
  confirm,
  expectFailure,
  field,
  send,
  toolCards,
  transcript,
  turnEnded,
} from "./support/steps";

test("a to-do list, a sub-agent and a compaction each have their card", async ({ chat: { page } }) => {
  const call = (tool: string, given: object) => send(page, `call: ${tool} ${JSON.stringify(given)}`);
  await call("todo", { list: "[x] Read the logs\n- [>] Find the <b>cause</b>\n[ ] Write it up" });
  await expect(page.getByRole("group", { name: "To-do list" }).getByRole("listitem")).toHaveText([
    "Done: Read the logs",
    "In progress: Find the <b>cause</b>",
    "To do: Write it up",
  ]);
  await turnEnded(page);

  await call("subagent", { task: "run: sleep 600" });
  const subagent = page.getByRole("group", { name: "Sub-agent" }).last();
  await expect(toolCards(page)).toHaveAttribute("aria-busy", "true");
  await button(page, "Stop").click();
  await expect(subagent).toContainText("Failed");
  await turnEnded(page);

  await call("subagent", { task: "run: echo $((6 * 7))" });
  await expect(answers(page).last()).toContainText("42");
  await turnEnded(page);

  await chooseFromMenu(page, "this conversation", "Compact");
  await field(page, "What should the summary dwell on?").fill("the cause");
  await confirm(page, "Compact");
  const compaction = page.getByRole("group", { name: "Compaction" });
  await expect(compaction).toBeVisible();
  await turnEnded(page);

  await page.reload();
  await subagent.getByRole("button", { name: /1 call/ }).click();
  await expect(subagent).toContainText("The tool said: 42");
  await expect(toolCards(page)).toContainText("echo $((6 * 7))");
  await compaction.getByRole("button").click();
  await expect(compaction).toContainText("dwell on this: the cause");
  await expect(transcript(page).getByRole("article", { name: "You" })).toHaveCount(3);

  await chooseFromMenu(page, "this conversation", "Compact");
  await page.getByRole("dialog").getByRole("button", { name: "Compact" }).click();
  await expectFailure(page, /compacted already/);
});
