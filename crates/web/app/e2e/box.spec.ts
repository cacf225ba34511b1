import { readFile } from "node:fs/promises";

import { expect, type Page } from "@playwright/test";

import { test } from "./support/fixtures";
import { button, chooseFromMenu, confirm, send } from "./support/steps";

async function upload(page: Page, name: string, buffer: Buffer) {
  const chooser = page.waitForEvent("filechooser");
  await button(page, "Upload").click();
  await (await chooser).setFiles({ name, mimeType: "text/html", buffer });
}

test("files go up, come down and are deleted, with no model", async ({ operator: { page } }) => {
  const name = "größe #1 & 100%+.bin";
  const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, index) => index % 251));
  await button(page, "Files").click();
  await upload(page, name, Buffer.from("an older version"));
  await expect(button(page, `Open ${name}`)).toBeVisible();
  await upload(page, name, bytes);
  await confirm(page, "Replace");
  const files = page.getByRole("list", { name: "Files" });
  await expect(files.getByRole("listitem").filter({ hasText: name })).toContainText("293 KiB");

  const started = page.waitForEvent("download");
  await chooseFromMenu(page, name, "Download");
  const download = await started;
  expect(download.suggestedFilename()).toBe(name);
  expect(bytes.equals(await readFile(await download.path()))).toBe(true);

  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(["dropped"], "dropped.txt"));
    return transfer;
  });
  await files.dispatchEvent("drop", { dataTransfer });
  await expect(button(page, "Open dropped.txt")).toBeVisible();

  await chooseFromMenu(page, name, "Delete");
  await confirm(page, "Delete");
  await expect(button(page, `Open ${name}`)).toBeHidden();
});

test("an HTML file from a box is shown as text and never run", async ({ operator: { page } }) => {
  const html = `<h1>Hostile</h1><script>localStorage.setItem("ran", "yes")</script>`;
  await button(page, "Files").click();
  await upload(page, "page.html", Buffer.from(html));
  await button(page, "Open page.html").click();
  await expect(page.getByText(html)).toBeVisible();

  const download = page.waitForEvent("download");
  await page.evaluate(() => location.assign("/api/v1/agents/assistant/file?path=page.html"));
  expect((await download).suggestedFilename()).toBe("page.html");
  expect(await page.evaluate(() => localStorage.getItem("ran"))).toBeNull();
});

test("what a tool writes appears in the files", async ({ chat: { page } }) => {
  await button(page, "Files").click();
  await expect(page.getByText("Opening your box…")).toBeHidden();
  await send(page, "run: mkdir notes && echo plan-$((6*7)) > notes/plan.txt");
  await button(page, "Open notes").click();
  await button(page, "Open plan.txt").click();
  await expect(page.getByRole("complementary")).toContainText("plan-42");
});

test("the terminal runs a shell in colour, which outlives the panel", async ({ operator: { page } }) => {
  const screen = page.locator(".xterm-rows");
  async function enter(line: string) {
    await page.getByRole("textbox", { name: "Terminal input" }).pressSequentially(`${line}\n`);
  }

  await button(page, "Terminal").click();
  await expect(screen).toContainText("$");
  await enter(String.raw`n=$((6*7)); printf '\033[38;2;250;200;100mgold-%s\033[0m\n' $n`);
  await expect(screen.getByText("gold-42")).toHaveCSS("color", "rgb(250, 200, 100)");

  await button(page, "Close panel").click();
  await button(page, "Terminal").click();
  await enter("echo kept-$n");
  await expect(screen).toContainText("kept-42");

  await enter("exit 3");
  await expect(page.getByText("The shell ended with code 3.")).toBeVisible();
  await button(page, "Start a new shell").click();
  await enter("echo new-$((n+1))");
  await expect(screen).toContainText("new-1");
});
