import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { button, field, row } from "./support/steps";

const NOTE = "Deploys go out on Tuesdays after the tests pass.\nAsk Grace before you touch the database.";

test("a review proposes to merge two notes, which is accepted and undone", async ({
  operator: { page, api },
}) => {
  const notes = async () => (await api<{ items: unknown[] }>("GET", "/memories")).items.length;
  await api("POST", "/memories", { title: "Deploys", text: `${NOTE}\nNever on Fridays.` });
  await api("POST", "/memories", { title: "Releases", text: `${NOTE}\n<b>\u200b` });
  await page.goto("/workshop/proposals");
  await expect(page.getByText("Nothing to propose")).toBeVisible();

  await button(page, "Review now").click();
  const proposal = row(page, "Merge the note “Releases” into “Deploys”");
  await expect(proposal).toContainText("<b>");
  await expect(proposal.getByTitle("An invisible character")).toHaveCount(2);
  expect(await notes()).toBe(2);

  await button(page, "Accept").click();
  await expect(proposal).toContainText("Accepted");
  expect(await notes()).toBe(1);
  await button(page, "Undo").click();
  await expect(proposal).toContainText("Undone");
  expect(await notes()).toBe(2);

  await expect(page.getByText(/Next on/)).toBeVisible();
  await field(page, "Review every week").uncheck();
  await expect(page.getByText(/Next on/)).toBeHidden();
});
