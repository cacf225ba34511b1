import { expect, type Page } from "@playwright/test";

import { test } from "./support/fixtures";
import { answers, button, send, toolCards, turnEnded } from "./support/steps";

/** Its one field fills the window, so that a click anywhere on the screen finds it. */
const SIGN_IN = `<title>Sign in</title><form onsubmit="document.body.append('Welcome, ' + who.value); return false">
  <input id=who aria-label=Name style="width: 98vw; height: 85vh"><button>Enter</button></form>`;

const act = (page: Page, given: object) => send(page, `call: browser ${JSON.stringify(given)}`);

test("a member signs in for the agent in its browser, and the cards say what it did", async ({
  chat: { page, api },
}) => {
  await api("POST", "/agents/assistant/exec", { command: ["sh", "-c", 'echo "$0" > in.html', SIGN_IN] });
  const card = toolCards(page).last();
  await act(page, { action: "open", url: "./in.html" });
  await expect(answers(page).last()).toContainText("Sign in", { timeout: 90_000 });
  await turnEnded(page);
  await expect(card).toContainText("Browse./in.html");

  await button(page, "Screen").click();
  await button(page, "Take over").click();
  await expect(page.getByText("You have the screen")).toBeVisible();
  await act(page, { action: "click", ref: "e2" });
  await expect(card).toContainText("Waiting for the screen to be handed back.");
  // A call that stands behind that one is held back too.
  const other = await page.context().newPage();
  await other.goto("/");
  await act(other, { action: "click", ref: "e2" });
  await expect(toolCards(other)).toContainText("Waiting for the screen to be handed back.");
  await page.getByRole("application", { name: "The box’s screen" }).locator("canvas").click();
  await page.keyboard.type("ada");
  await button(page, "Hand back").click();
  await expect(answers(page).last()).toContainText("nothing was done");
  await expect(answers(other).last()).toContainText("nothing was done");
  await turnEnded(page);

  await act(page, { action: "wait", text: '= "ada"' });
  await expect(toolCards(page)).toHaveCount(3);
  await turnEnded(page);
  await expect(page.getByText("Welcome")).toHaveCount(0);
  await act(page, { action: "click", ref: "e2" });
  await expect(answers(page).last()).toContainText("Welcome, ada");
  await expect(card).toContainText("ClickEnter");
  await turnEnded(page);

  await act(page, { action: "screenshot" });
  await expect(card).toContainText("Look at the page");
  await card.getByRole("button").first().click();
  await expect(card.getByRole("img", { name: "browser.png" })).toBeVisible();
});
