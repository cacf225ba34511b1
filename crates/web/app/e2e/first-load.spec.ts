import { expect, type Response } from "@playwright/test";

import { OPERATOR, test } from "./support/fixtures";
import { answers, button, send, signIn, turnEnded } from "./support/steps";

const BUDGET_BYTES = 250_000;

/** Words that are in each heavy part's code, whatever file it has been bundled into. */
const HEAVY = { terminal: "xterm-viewport", screen: "003.008", charts: "Input tokens" };

test("signing in and a first answer keep to the budget, and heavy parts load on use", async ({
  chat,
  visitor,
}) => {
  await chat.page.close();
  const page = await visitor();
  const scripts: Response[] = [];
  page.on("response", (response) => response.request().resourceType() === "script" && scripts.push(response));
  async function loaded() {
    const code = (await Promise.all(scripts.map((script) => script.text()))).join();
    return Object.entries(HEAVY).flatMap(([part, words]) => (code.includes(words) ? [part] : []));
  }

  await page.goto("/");
  await signIn(page, OPERATOR);
  await send(page, "run: echo '**Hello**'");
  await expect(answers(page).getByRole("strong")).toHaveText("Hello");
  await turnEnded(page);
  const sizes = await Promise.all(scripts.map((script) => script.request().sizes()));
  const bytes = sizes.reduce((sum, { responseBodySize }) => sum + responseBodySize, 0);
  console.log(`The first load is ${bytes} bytes in ${scripts.length} scripts.`);
  expect(bytes).toBeGreaterThan(BUDGET_BYTES / 10);
  expect(bytes).toBeLessThanOrEqual(BUDGET_BYTES);
  expect(await loaded()).toEqual([]);

  await button(page, "Terminal").click();
  await expect.poll(loaded).toEqual(["terminal"]);
  await page.getByRole("radio", { name: "Screen" }).check();
  await expect.poll(loaded).toEqual(["terminal", "screen"]);
  await page.getByRole("link", { name: "Settings for ada" }).click();
  await page.getByRole("link", { name: "Usage" }).click();
  await expect.poll(loaded).toEqual(["terminal", "screen", "charts"]);
});
