import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { button, composer, confirm, expectFailure, field, transcript, turnEnded } from "./support/steps";

const token = (prefix: string) => `${prefix}${"q7Zk3Vb9Tm2X".repeat(3)}`;

test("a message with a credential is held, and goes as its sender chooses", async ({
  chat: { page, api },
}) => {
  const dialog = page.getByRole("dialog", { name: "This looks like a credential" });
  const type = async (text: string) => {
    await composer(page).fill(text);
    await composer(page).press("Enter");
    await expect(dialog).toBeVisible();
  };

  await test.step("it waits in the composer, and is stored as a secret", async () => {
    const message = `say: 🔑 ${token("ghp_")} is mine`;
    await type(message);
    await confirm(page, "Keep editing");
    await expect(composer(page)).toHaveValue(message);

    await type(message);
    await expect(field(page, "Hosts")).toHaveValue(/^github\.com api\.github\.com/);
    await field(page, "Name").fill("PATH");
    await button(page, "Store as a secret and send").click();
    await expectFailure(page, /a box needs for itself/);
    await field(page, "Name").fill("MY_GITHUB");
    await confirm(page, "Store as a secret and send");
    await expect(transcript(page)).toContainText("🔑 $MY_GITHUB is mine");
    await turnEnded(page);
    await expect(composer(page)).toHaveValue("");
    expect(await api("GET", "/secrets")).toMatchObject({ items: [{ name: "MY_GITHUB", preset: "github" }] });
    expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(token(""));
  });

  await test.step("what cannot be a secret is left out", async () => {
    await type(`say: postgres://ada:${token("")}@db.example.com`);
    await expect(dialog).toContainText("for another protocol");
    await confirm(page, "Send without it");
    await expect(transcript(page)).toContainText("ada:[removed]@db");
    await turnEnded(page);
    expect(await page.content()).not.toContain(token(""));
  });

  await test.step("an edited message is held too, and can go as it is", async () => {
    await button(page, "Edit in a branch").last().click();
    await field(page, "Your message").fill(`say: ${token("npm_")}`);
    await button(page, "Send in a branch").click();
    await dialog.getByRole("button", { name: "Send as it is" }).click();
    await expect(transcript(page)).toContainText(token("npm_"));
  });
});
