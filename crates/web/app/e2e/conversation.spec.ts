import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import {
  answers,
  button,
  chooseFromMenu,
  composer,
  confirm,
  expectFailure,
  field,
  holdTurn,
  send,
  toolCards,
  transcript,
  turnEnded,
} from "./support/steps";

test("a turn can be stopped, and the conversation renamed and deleted", async ({ chat: { page, api } }) => {
  await holdTurn(page, api);
  await button(page, "Stop").click();
  await expect(transcript(page)).toContainText("Stopped.");
  await send(page, "say: Still here.");
  await expect(answers(page).last()).toContainText("Still here.");

  await page.getByRole("button", { name: /^Actions for run/ }).click();
  await page.getByRole("menuitem", { name: "Rename" }).click();
  await field(page, "Title").fill("Gates");
  await confirm(page, "Rename");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Gates");

  await chooseFromMenu(page, "Gates", "Delete");
  await confirm(page, "Delete");
  await expect(page.getByRole("region", { name: "Conversations" })).toContainText("None yet");
});

test("a reload rejoins a running turn, and a message steers it", async ({ chat: { page, api } }) => {
  const release = await holdTurn(page, api);
  await composer(page).fill("say: Steered.");
  await page.reload();
  await expect(toolCards(page)).toContainText("held-42");
  await expect(composer(page)).toHaveValue("say: Steered.");

  await composer(page).press("Enter");
  await expect(page.getByRole("article", { name: "You" })).toHaveCount(2);
  await expect(button(page, "Stop")).toBeVisible();
  await release();
  await expect(answers(page).last()).toContainText("Steered.");
  await turnEnded(page);
  await expect(toolCards(page)).toHaveCount(1);
});

test("a page outlives a restart of the server, and so does its unsent message", async ({
  stack,
  chat: { page, api },
}) => {
  await holdTurn(page, api);
  await stack.restart(async () => {
    await expect(page.getByText("Reconnecting…")).toBeVisible();
    await composer(page).fill("say: Back again.");
    await composer(page).press("Enter");
    await expect(page.getByRole("alert").filter({ hasText: "could not be reached" })).toBeVisible();
  });
  await turnEnded(page);
  await expect(transcript(page).getByRole("alert")).toBeVisible();

  await composer(page).press("Enter");
  await expect(answers(page)).toContainText("Back again.");
  await expect(page.getByRole("article", { name: "You" })).toHaveCount(2);
});

test("a turn that fails says why", async ({ stack, chat: { page, api } }) => {
  await api("PATCH", "/providers/scripted", { key: `${stack.model.key}-revoked` });
  await send(page, "Hello");
  await expectFailure(page, /key/i);
});

test("ten tabs all follow one running turn", async ({ chat: { page, api } }) => {
  const release = await holdTurn(page, api);
  const tabs = [page];
  while (tabs.length < 10) {
    const tab = await page.context().newPage();
    await tab.goto(page.url());
    await expect(toolCards(tab)).toContainText("held-42");
    tabs.push(tab);
  }
  await release();
  for (const tab of tabs) await expect(answers(tab)).toContainText("freed-42");
});

test("the view follows new text only while it is at the end", async ({ chat: { page, api } }) => {
  const lines = Array.from({ length: 60 }, (_, line) => `- line ${line}`).join("\n");
  await send(page, `say: ${lines}`);
  await turnEnded(page);
  await expect(answers(page).getByText("line 59")).toBeInViewport();

  const release = await holdTurn(page, api);
  await answers(page).getByText("line 0").scrollIntoViewIfNeeded();
  await expect(button(page, "Go to the latest")).toBeVisible();
  await release();
  await turnEnded(page);
  await expect(answers(page).getByText("line 0")).toBeInViewport();

  await button(page, "Go to the latest").click();
  await expect(answers(page).last()).toBeInViewport();
});

test("nothing in an answer is fetched or run", async ({ chat: { page } }) => {
  const requests: unknown[] = [];
  const server = createServer((request, response) => response.end(String(requests.push(request.url))));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const answer = [
    `![chart](${address}/markdown.png)`,
    `<img src="${address}/raw.png" onerror="window.ran = true">`,
    `<script src="${address}/raw.js"></script><script>window.ran = true</script>`,
    `<iframe src="${address}/frame"></iframe>`,
    "[click](javascript:window.ran=true)",
  ];
  await send(page, `say: ${answer.join("\n\n")}`);
  await turnEnded(page);

  await expect(answers(page)).toContainText("<script>window.ran = true</script>");
  await expect(answers(page).getByRole("link")).toHaveText(["chart"]);
  await expect(transcript(page).locator("img, script, iframe")).toHaveCount(0);
  expect(await page.evaluate(() => "ran" in window)).toBe(false);
  expect(requests).toEqual([]);
  server.close();
});
