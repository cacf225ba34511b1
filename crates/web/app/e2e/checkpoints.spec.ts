import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { button, chooseFromMenu, confirm, field, row } from "./support/steps";

test("a checkpoint is made, restored and deleted, and a timer makes more", async ({
  operator: { page, api },
}) => {
  const run = (script: string) => api("POST", "/agents/assistant/exec", { command: ["sh", "-c", script] });
  const show = (view: string) => page.getByRole("radio", { name: view }).check();
  const name = "<b>tidy</b>";
  await run("echo >kept.txt");
  await button(page, "Files").click();
  await show("Checkpoints");
  await expect(page.getByText("No checkpoints yet")).toBeVisible();
  await button(page, "New checkpoint").click();
  await field(page, "Name").fill(name);
  await confirm(page, "Save");
  await expect(row(page, name)).toContainText("by ada");

  await run("mv kept.txt spoiled.txt");
  await row(page, name).getByRole("button", { name: "Restore" }).click();
  await confirm(page, "Restore");
  await expect(page.getByText(`Restored the checkpoint ${name}.`).first()).toBeVisible();
  await expect(page.getByRole("listitem", { name: /^before-restore-/ })).toBeVisible();
  await show("Files");
  await expect(button(page, "Open kept.txt")).toBeVisible();
  await expect(button(page, "Open spoiled.txt")).toBeHidden();

  await page.goto("/settings/boxes");
  await chooseFromMenu(page, "ada with assistant", "Checkpoints");
  await button(page, "Timer").click();
  await field(page, "Hours between checkpoints").fill("6");
  await button(page, "Save").click();
  await expect(page.getByText("Every 6 hours, keeping 7")).toBeVisible();
  await chooseFromMenu(page, name, "Delete");
  await button(page, "Delete").click();
  await expect(page.getByText(name)).toHaveCount(0);
  await expect(page.getByRole("listitem", { name: /^timer-/ })).toBeVisible();
});
