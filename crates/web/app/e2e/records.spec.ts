import { text } from "node:stream/consumers";

import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { answers, button, chooseFromMenu, confirm, field, row, send, turnEnded } from "./support/steps";

test("a cap warns when it is nearly used up and then stops the calls, whose cost is charted", async ({
  stack: { model },
  chat: { page, api },
}) => {
  await page.goto("/settings/budgets");
  await button(page, "Set price").click();
  // A cent a token, so that the cost is in whole cents.
  await field(page, "Input").fill("10000");
  await field(page, "Output").fill("10000");
  await confirm(page, "Save");
  await expect(row(page, model.name)).toContainText("$10,000.00 input");

  await page.getByRole("link", { name: "New conversation" }).click();
  await send(page, "Hello");
  await expect(answers(page)).toBeVisible();
  await turnEnded(page);
  const conversation = page.url();
  const cost = async () => (await api<{ items: { cost: number }[] }>("GET", "/usage")).items[0]?.cost ?? 0;
  await expect.poll(cost).toBeGreaterThan(0);
  const spent = await cost();

  await page.goto("/settings/budgets");
  await button(page, "New cap").click();
  await field(page, "Applies to").selectOption("The team, in all");
  await field(page, "Limit").fill((spent * 1.2).toFixed(3));
  await confirm(page, "Add cap");
  await page.getByRole("link", { name: "Usage" }).click();
  await expect(page.getByRole("figure", { name: "Daily cost" })).toContainText(`$${spent.toFixed(2)} a day`);
  await expect(page.getByRole("meter")).toHaveAttribute("aria-valuenow", "83");

  await page.goto(conversation);
  await expect(page.getByText("The team’s monthly cap is 83% used.")).toBeVisible();
  await page.getByRole("link", { name: "See budgets" }).click();
  await chooseFromMenu(page, "The team’s monthly cap", "Change");
  await field(page, "Limit").fill(spent.toFixed(2));
  await confirm(page, "Save");
  await page.goBack();
  await expect(page.getByText("The team’s monthly cap is used up.")).toBeVisible();
  await send(page, "Once more");
  await expect(page.getByRole("alert")).toContainText(/budget|cap/i);
});

test("the audit log is searched, exported and verified", async ({ operator: { page, api } }) => {
  for (const name of ["bob", "carol"]) await api("POST", "/members", { name });
  const events = page.getByRole("main").getByRole("listitem");

  await page.goto("/settings/audit");
  await expect(row(page, "invite.accept")).toBeVisible();
  await field(page, "What").selectOption("Members");
  await field(page, "Who").fill("ada");
  await expect(events).toHaveText([/member\.add.*carol/, /member\.add.*bob/]);
  await field(page, "Search the log").fill("carol");
  await expect(events).toHaveText([/carol/]);

  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export as CSV" }).click();
  const lines = (await text(await (await download).createReadStream())).trim().split("\n");
  expect(lines).toEqual([expect.stringContaining("action"), expect.stringContaining("carol")]);

  await field(page, "To").fill("2001-01-01");
  await expect(page.getByText("Nothing matches")).toBeVisible();
  await button(page, "Verify").click();
  await expect(page.getByText(/^The log is intact: \d+ rows/)).toBeVisible();
});
