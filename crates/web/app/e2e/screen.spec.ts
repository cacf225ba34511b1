import { expect, type Page } from "@playwright/test";

import { test } from "./support/fixtures";
import { answers, button, confirm, field, send, toolCards, transcript, turnEnded } from "./support/steps";

/** Fills the screen with a colour. What is typed on it goes to `typed`. */
const typewriter = (colour: string) => `xterm -maximized -bg '${colour}' -e sh -c 'cat >> typed'`;

/** One field that fills the window. It turns red when it ends in "ü", and then blue as it refuses a further paste. */
const FORM = `<meta charset=utf-8><title>Form</title>
  <input aria-label=Word value=own autofocus style="width: 98vw; height: 95vh"
    oninput="style.background = value.endsWith('ü') ? 'red' : ''"
    onkeydown="if (event.key == 'Insert' && value.endsWith('ü')) { style.background = 'blue'; return false }">`;

const canvas = (page: Page) => page.getByRole("application", { name: "The box’s screen" }).locator("canvas");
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
  await turnEnded(page);
  await toolCards(page).last().getByRole("button").first().click();
  await expect(toolCards(page).last()).toContainText("nothing was done");
  await act(page, { action: "type", text: "once more\n" });
  await expect.poll(typed).toBe("The member\npässwörd 密码\nonce more\n");
  await turnEnded(page);

  await button(page, "Stop the desktop").click();
  await confirm(page, "Stop");
  await expect(page.getByText("The desktop is off")).toBeVisible();
  await act(page, { action: "run", text: typewriter("#0000ff") });
  await expectColour(page, "blue");
});

test("a member pastes into Chromium, and leaves the agent an empty clipboard", async ({
  chat: { page, api },
}) => {
  async function call(tool: string, given: object) {
    const before = await toolCards(page).count();
    await send(page, `call: ${tool} ${JSON.stringify(given)}`);
    await expect(toolCards(page)).toHaveCount(before + 1);
    await expect(transcript(page)).toHaveAttribute("aria-busy", "false", { timeout: 90_000 });
  }
  const press = (text: string) => call("browser", { action: "key", text });
  async function expectField(value: string) {
    await call("browser", { action: "snapshot" });
    await expect(answers(page).last()).toContainText(`= "${value}"`);
  }
  async function takeOver(tab: Page) {
    await button(tab, "Take over").click();
    await expect(status(tab)).toHaveText(/^You have the screen/);
    await canvas(tab).click();
    await tab.keyboard.press("End");
  }
  async function paste(tab: Page, text: string, colour: "red" | "blue") {
    await tab.evaluate((text) => navigator.clipboard.writeText(text), text);
    await tab.keyboard.press("Control+v");
    await expectColour(tab, colour);
  }

  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await api("POST", "/agents/assistant/exec", { command: ["sh", "-c", 'echo "$0" > form.html', FORM] });
  await call("browser", { action: "open", url: "./form.html" });
  // The agent's paste does bring what the clipboard holds.
  for (const key of ["Control+a", "Control+c", "End", "Control+v"]) await press(key);
  await expectField("ownown");

  // No program fetches the second text, so only the member's page could give it.
  await button(page, "Screen").click();
  await takeOver(page);
  await paste(page, "-geheim-ü", "red");
  await paste(page, "-refused", "blue");
  await button(page, "Hand back").click();
  await expect(status(page)).toHaveText("Live");
  await press("Control+v");
  await call("screen", { action: "middle_click", x: 640, y: 400 });
  await expectField("ownown-geheim-ü");

  // A copy on the screen belongs to Chromium, and would outlast the tab.
  const tab = await page.context().newPage();
  await tab.goto("/");
  await button(tab, "Screen").click();
  await takeOver(tab);
  await tab.keyboard.press("Control+a");
  await tab.keyboard.type("a");
  await paste(tab, "-zwei-ü", "red");
  await tab.keyboard.press("Control+a");
  await tab.keyboard.press("Control+c");
  await expect(button(tab, "Copy what you copied on the screen")).toBeVisible();
  await tab.close();
  await expect(status(page)).toHaveText("Live");
  await press("End");
  await press("Control+v");
  await expectField("a-zwei-ü");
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
