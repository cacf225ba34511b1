import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { button, chooseFromMenu, field, row, send, transcript } from "./support/steps";

test("a turn is kept as a case, and its suite is edited, run and read", async ({ chat: { page } }) => {
  await send(page, "say: It is 5.");
  await expect(transcript(page)).toContainText(/say: It is 5\.[^]*It is 5\./);
  await button(page, "Keep as a case").click();
  await expect(field(page, "Case")).toHaveValue(/prompt = "say: It is 5\."/);
  await field(page, "Suite").fill("sums");
  await button(page, "Add to suite").click();
  await expect(row(page, "sums")).toContainText("1 case");

  await chooseFromMenu(page, "sums", "Edit");
  const [right, wrong] = [5, 6].map(
    (sum) => `[[case]]\nname = "gives ${sum}"\nprompt = "say: It is 5."\ncontains = ["${sum}"]\n`,
  );
  await field(page, "Cases").fill(`${right}contain = 1`);
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toContainText("at line 5: unknown field contain");
  await field(page, "Cases").fill(`${right}${wrong}`);
  await button(page, "Save").click();
  await expect(row(page, "sums")).toContainText("2 cases");

  await button(page, "Run").click();
  await button(page, "Start").click();
  await expect(page.getByText("1 of 2 passed ·")).toBeVisible();
  await expect(row(page, "gives 5").getByRole("img", { name: "Passed" })).toBeVisible();
  await expect(row(page, "gives 6").getByText("The answer lacks it.")).toBeVisible();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("JUnit").click()]);
  expect(download.suggestedFilename()).toBe("junit.xml");
  await row(page, "gives 6").getByRole("link", { name: "Read the conversation" }).click();
  await expect(transcript(page)).toContainText("It is 5.");
  await expect(page.getByText("Here you can only read it.")).toBeVisible();

  await page.goto("/workshop/evaluations");
  await expect(row(page, "Results of sums")).toContainText("Failed");
});
