import { expect, type Page } from "@playwright/test";

import { test } from "./support/fixtures";
import { button, confirm, field, send, toolCards, turnEnded } from "./support/steps";

/** Fills the screen with a colour. What is typed on it goes to `typed`. */
const typewriter = (colour: string) => `xterm -maximized -bg '${colour}' -e sh -c 'cat >> typed'`;

const canvas = (page: Page) => page.getByRole("application", { name: "The box's screen" }).locator("canvas");
const status = (page: Page) => page.getByRole("complementary").locator("p[role=status]");
const act = (page: Page, given: object) => send(page, `call: screen ${JSON.stringify(given)}`);

/** At a place of the live picture where the pointer never is. */
async function expectColour(page: Page, colour: "red" | "blue") {
  const brightest = () =>
    canvas(page).evaluate((element: HTMLCanvasElement) => {
      const pixel = [...(element.getContext("2d")?.getImageData(320, 500, 1, 1).data ?? [])];
      return ["red", "green", "blue"].filter((_, index) => (pixel[index] ?? 0) > 200).join();
    });
  await expect.poll(brightest).toBe(colour);
}

test("a member watches the agent's screen live, takes over, and hands back", async ({
  chat: { page, api },
}) => {
  const typed = async () =>
    (await api<{ stdout: string }>("POST", "/agents/assistant/exec", { command: ["cat", "typed"] })).stdout;
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await button(page, "Screen").click();
  await expect(status(page)).toHaveText("Live");
  await act(page, { action: "run", text: typewriter("#ff0000") });
  await expectColour(page, "red");
  await turnEnded(page);
  await expect(toolCards(page)).toContainText("Screen");

  await canvas(page).click();
  await canvas(page).pressSequentially("only watching\n");
  await button(page, "Take over").click();
  await expect(status(page)).toHaveText("You have the screen");
  await act(page, { action: "type", text: "the agent\n" });
  await expect(status(page)).toContainText("assistant is waiting");
  await expect(toolCards(page).last()).toContainText("Waiting for the screen to be handed back.");

  await canvas(page).click();
  await page.keyboard.type("The member\n");
  await expect.poll(typed).toBe("The member\n");
  await page.evaluate(() => navigator.clipboard.writeText("pässwörd 密码\n"));
  await page.keyboard.press("Control+v");
  await expect.poll(typed).toBe("The member\npässwörd 密码\n");

  await page.keyboard.press("Shift+Escape");
  await expect(button(page, "Hand back")).toBeFocused();
  await page.keyboard.press("Enter");
  await expect.poll(typed).toBe("The member\npässwörd 密码\nthe agent\n");
  await turnEnded(page);

  await button(page, "Stop the desktop").click();
  await confirm(page, "Stop");
  await expect(page.getByText("The desktop is off")).toBeVisible();
  await act(page, { action: "run", text: typewriter("#0000ff") });
  await expectColour(page, "blue");
});

test("a phone types on the screen, and hands back when its tab goes", async ({ operator, visitor }) => {
  const { api } = operator;
  const sh = async (script: string) =>
    (await api<{ stdout: string }>("POST", "/agents/assistant/exec", { command: ["sh", "-c", script] }))
      .stdout;
  const isTakenOver = async () =>
    (await api<{ taken_over: boolean }>("GET", "/agents/assistant/screen")).taken_over;
  const page = await visitor({
    storageState: await operator.page.context().storageState(),
    viewport: { width: 390, height: 844 },
    hasTouch: true,
    isMobile: true,
  });
  await page.goto("/");
  await button(page, "Screen").click();
  await button(page, "Take over").click();
  await sh(`${typewriter("#ff0000")} >/dev/null 2>&1 &`);
  await expectColour(page, "red");
  await canvas(page).tap();
  await field(page, "Text for the screen").fill("From a phone!?");
  await button(page, "Backspace").tap();
  await button(page, "Enter").tap();
  await expect.poll(() => sh("cat typed")).toBe("From a phone!\n");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);

  expect(await isTakenOver()).toBe(true);
  await page.close();
  await expect.poll(isTakenOver).toBe(false);
});
