import { readFile } from "node:fs/promises";

import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { answers, button, chooseFromMenu, field, send, transcript, turnEnded } from "./support/steps";

test("a search leads to its message in a long conversation, which opens a page at a time", async ({
  chat,
  stack,
}) => {
  const { page, api } = chat;
  const messages = Array.from({ length: 201 }, (_, number) => ({
    role: number % 2 ? "assistant" : "user",
    content: number === 80 ? "Meet at the <b>Café</b> Zanzibar" : `Line ${number}.`,
  }));
  const { token } = await api<{ token: string }>("POST", "/tokens", { label: "import" });
  const imported = await fetch(`${stack.url}/v1/chat/completions`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify({ model: "assistant", messages }),
  });
  const line = (number: number) => transcript(page).getByText(`Line ${number}.`, { exact: true });

  await page.goto(`/c/${imported.headers.get("X-Rowhouse-Conversation")}`);
  await expect(answers(page).last()).toBeInViewport();
  await expect(line(160)).toHaveCount(0);
  await button(page, "Show earlier messages").scrollIntoViewIfNeeded();
  await expect(line(160)).toBeAttached();
  // What was being read has stayed where it was.
  await expect(line(170)).toBeInViewport();
  await expect(line(120)).toHaveCount(0);

  await page.getByRole("link", { name: "Search", exact: true }).click();
  const words = field(page, "Search your conversations");
  await words.fill("unicorn");
  await expect(page.getByText("Nothing was found")).toBeVisible();
  await words.fill("cafe zanz");
  const match = page.getByRole("list", { name: "Matches" }).getByRole("link");
  await expect(match).toContainText("Meet at the <b>Café</b> Zanzibar");
  await expect(match.locator("mark")).toHaveText(["Café", "Zanzibar"]);
  await match.click();
  const found = transcript(page).locator("[aria-current=location]");
  await expect(found).toContainText("Zanzibar");
  await expect(found).toBeInViewport();
  await expect(line(140)).toHaveCount(0);
  await button(page, "Show later messages").scrollIntoViewIfNeeded();
  await expect(line(140)).toBeAttached();
  await button(page, "Go to the latest").click();
  await expect(line(200)).toBeInViewport();
  await send(page, "say: Still live");
  await expect(answers(page).last()).toHaveText("Still live");

  await page.goBack();
  await expect(words).toHaveValue("cafe zanz");
});

test("conversations are branched, pinned, exported and archived", async ({ chat: { page } }) => {
  const listed = page.getByRole("region", { name: "Conversations", exact: true }).getByRole("listitem");
  await send(page, "say: One");
  await turnEnded(page);
  await button(page, "Edit in a branch").click();
  await field(page, "Your message").fill("say: Two");
  await button(page, "Send in a branch").click();
  await expect(answers(page)).toHaveText(["Two"]);
  await expect(listed).toHaveText(["say: Two", "say: One"]);
  await page.getByRole("link", { name: "See the original" }).click();
  await expect(answers(page)).toHaveText(["One"]);

  await chooseFromMenu(page, "say: One", "Pin");
  await expect(listed).toHaveText(["say: One", "say: Two"]);
  const download = page.waitForEvent("download");
  await chooseFromMenu(page, "say: One", "Export as Markdown");
  expect((await download).suggestedFilename()).toBe("say-One.md");
  expect(await readFile(await (await download).path(), "utf8")).toContain("> say: One");

  await chooseFromMenu(page, "say: Two", "Archive");
  await expect(listed).toHaveText(["say: One"]);
  await page.getByRole("link", { name: "Archive", exact: true }).click();
  await chooseFromMenu(page, "say: Two", "Unarchive");
  await expect(page.getByText("Nothing is archived")).toBeVisible();
  await expect(listed).toHaveText(["say: One", "say: Two"]);
});
