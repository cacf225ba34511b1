import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { button, chooseFromMenu, confirm, decide, expectFailure, field, row } from "./support/steps";

const DOUBLE = `name = "double"
description = "Doubles a number, and asks before it says so."

[inputs.n]
type = "number"
description = "The number to double."

[[step]]
name = "work"
script = 'echo $((2 * N)); echo Worked. >&2'
env = { N = "{{ inputs.n }}" }

[[step]]
name = "ask"
approval = "Is {{ steps.work.output }} right?"

[[step]]
name = "tell"
script = 'echo "It is **$(cat)**."'
stdin = "{{ steps.work.output }}"
`;

test("a workflow is reviewed, run step by step, scheduled and taken back", async ({ chat: { page } }) => {
  await page.getByRole("link", { name: "Workshop" }).click();
  await button(page, "New workflow").click();
  await field(page, "Definition").fill(DOUBLE.replace("inputs.n }}", "inputs.m }}"));
  await button(page, "Review").click();
  await expectFailure(page, /line 11/i);
  await field(page, "Definition").fill(`${DOUBLE}[grant]\nsecrets = ["KEY"]`);
  await button(page, "Review").click();
  await expect(page.getByRole("dialog")).toContainText("It asks for more than you have");
  await field(page, "Definition").fill(DOUBLE);
  await button(page, "Review").click();
  await expect(page.getByRole("list", { name: "Rights" })).toContainText("no way out");
  await confirm(page, "Activate");
  // The list, which shows for a moment before the workflow's own page, has the same button.
  await expect(page.getByRole("heading", { name: "Versions" })).toBeVisible();

  await button(page, "Run double").click();
  await field(page, "n").fill("21");
  await confirm(page, "Run");
  const question = page.getByRole("region", { name: "May it go on?" });
  await expect(question).toContainText("Is 42");
  await expect(row(page, "work")).toContainText("Done");
  await button(page, "Details of work").click();
  await expect(page.getByRole("figure", { name: "Log" })).toContainText("Worked.");
  await decide(question, "Refuse");
  await button(page, "Retry").click();
  await expect(question).toBeVisible();

  await page.getByRole("link", { name: "Inbox" }).click();
  await page.getByRole("link", { name: "Open the run" }).click();
  await decide(question, "Approve");
  await expect(page.getByRole("article", { name: "Result" })).toHaveText("It is 42.");

  await page.getByRole("link", { name: "Open the workflow" }).click();
  await button(page, "New schedule").click();
  await field(page, "Name").fill("Daily");
  await field(page, "n").fill("5");
  await confirm(page, "Add schedule");
  await chooseFromMenu(page, "Daily", "Run now");
  await expect(row(page, "Daily")).toContainText(/Starts the workflow double.*needs you/);
  await button(page, "New trigger").click();
  await field(page, "Name").fill("hook");
  await field(page, "n").fill("7");
  await button(page, "Add trigger").click();
  await expect(page.getByRole("dialog", { name: "The trigger’s URL" })).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(row(page, "hook")).toContainText("Starts the workflow double");

  await chooseFromMenu(page, "the workflow double", "Edit");
  await field(page, "Definition").fill(`${DOUBLE}[grant]\ntools = ["shell"]`);
  await button(page, "Review").click();
  await expect(page.getByRole("dialog").getByRole("list", { name: "Rights" })).toContainText("shellNew");
  await confirm(page, "Activate");
  await row(page, "Version 1").getByRole("button", { name: "Review" }).click();
  await confirm(page, "Activate");
  await expect(row(page, "Version 1")).toContainText("Active");

  await chooseFromMenu(page, "the workflow double", "Delete");
  await confirm(page, "Delete");
  await expect(page.getByText("No workflows yet")).toBeVisible();
});
