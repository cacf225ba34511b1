import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { answers, button, chooseFromMenu, confirm, field, row, send, turnEnded } from "./support/steps";

test("a conversation starts in a project or moves to it, and outlives it", async ({ chat: { page } }) => {
  const link = (name: string) => page.getByRole("link", { name, exact: true });
  const main = page.getByRole("main");
  await send(page, "say: Early.");
  await expect(answers(page).last()).toContainText("Early.");
  await turnEnded(page);

  await link("Projects").click();
  await button(page, "New project").click();
  await field(page, "Name").fill("New Kitchen");
  await field(page, "Instructions").fill("Answer in centimetres.");
  await confirm(page, "Create project");
  await expect(main).toContainText("Answer in centimetres.");

  await page
    .getByRole("region", { name: "Conversations" })
    .getByRole("button", { name: /^Actions for/ })
    .click();
  await page.getByRole("menuitem", { name: "Move to project" }).click();
  await confirm(page, "Move");
  await expect(main.locator("a[href^='/c/']")).toHaveCount(1);

  await link("Start a conversation").click();
  await send(page, "run: pwd");
  await expect(answers(page).last()).toContainText("/home/agent/projects/new-kitchen");
  await turnEnded(page);
  await send(page, 'call: memory {"action": "save", "title": "Worktop", "text": "Oak."}');
  await expect(answers(page).last()).toContainText("in this project");

  await link("Project New Kitchen").click();
  await expect(row(page, "Worktop")).toBeVisible();
  await chooseFromMenu(page, "New Kitchen", "Delete");
  await expect(page.getByRole("dialog")).toContainText(
    /1 item .* ~\/projects\/new-kitchen .* 2 conversations/,
  );
  await confirm(page, "Delete");
  await expect(main).toContainText("No projects yet");
  await expect(page.getByRole("navigation", { name: "Main" }).locator("a[href^='/c/']")).toHaveCount(2);
});
