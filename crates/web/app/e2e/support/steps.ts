// What a person does and looks at, found by role and label as a screen reader would find it.
import { expect, type Locator, type Page } from "@playwright/test";

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const field = (page: Page, name: string) => page.getByLabel(name, { exact: true });
export const composer = (page: Page) => page.getByRole("textbox", { name: "Message" });
export const transcript = (page: Page) => page.getByRole("log", { name: "Conversation" });
export const answers = (page: Page) => page.getByRole("article", { name: "Agent" });
export const toolCards = (page: Page) => page.getByRole("group", { name: /^Tool call/ });
export const row = (page: Page, name: string) => page.getByRole("listitem", { name, exact: true });
export const approvalCards = (within: Page | Locator) => within.getByRole("region", { name: / wants to / });

/** A card ignores a click if it has just moved, so like a person this clicks until it is heard. */
export async function decide(card: Locator, answer: string) {
  const choice = card.getByRole("button", { name: answer, exact: true });
  await expect(choice).toBeEnabled();
  await expect(async () => {
    if (await card.isVisible()) await choice.click({ timeout: 2_000 });
    await expect(card).toBeHidden({ timeout: 2_000 });
  }).toPass({ timeout: 30_000 });
}

export async function send(page: Page, text: string) {
  const sent = page.getByRole("article", { name: "You" });
  await composer(page).fill(text);
  const before = await sent.count();
  await button(page, "Send").click();
  await expect(sent).toHaveCount(before + 1);
  await expect(composer(page)).toHaveValue("");
}

export async function turnEnded(page: Page) {
  await expect(transcript(page)).toHaveAttribute("aria-busy", "false");
}

/** Starts a turn whose tool call prints `held-42` and waits. Returns how to let it print `freed-42` and end. */
export async function holdTurn(
  page: Page,
  api: (method: string, path: string, data: object) => Promise<unknown>,
) {
  await send(page, "run: mkfifo gate; echo held-$((6*7)); cat gate; rm gate; echo freed-$((6*7))");
  await expect(toolCards(page).last()).toContainText("held-42");
  return () => api("POST", "/agents/assistant/exec", { command: ["sh", "-c", ": > gate"] });
}

export async function signIn(page: Page, { name, password }: { name: string; password: string }) {
  await field(page, "Name").fill(name);
  await field(page, "Password").fill(password);
  await button(page, "Sign in").click();
}

export async function chooseFromMenu(page: Page, subject: string, action: string) {
  await button(page, `Actions for ${subject}`).click();
  await page.getByRole("menuitem", { name: action }).click();
}

export async function confirm(page: Page, action: string) {
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("button", { name: action, exact: true }).click();
  await expect(dialog).toBeHidden();
}

/** An error has two paragraphs: its cause and its remedy. */
export async function expectFailure(page: Page, cause: RegExp) {
  await expect(page.getByRole("alert").getByRole("paragraph")).toHaveText([cause, /\w+ \w+/]);
}
