import { expect, type Page } from "@playwright/test";

import { OPERATOR, test } from "./support/fixtures";
import {
  answers,
  button,
  confirm,
  expectFailure,
  field,
  row,
  send,
  signIn,
  toolCards,
  transcript,
  turnEnded,
} from "./support/steps";

/** One red pixel. */
const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

async function makeLink(page: Page) {
  await button(page, "Make link").click();
  const link = await field(page, "Link").inputValue();
  await confirm(page, "Done");
  return link;
}

test("a stranger follows a shared conversation with its files until it is revoked", async ({
  chat: { page },
  visitor,
}) => {
  await page.goto("/settings/shares");
  await button(page, "Change").click();
  await field(page, "Conversations may be shared with").selectOption("anyone");
  await confirm(page, "Save");

  await page.goto("/");
  await send(page, `run: echo ${PNG} | base64 -d > dot.png`);
  await turnEnded(page);
  await send(page, 'call: share {"path": "dot.png"}');
  await turnEnded(page);
  await button(page, "Share").click();
  await page.getByRole("radio", { name: /^Anyone/ }).check();
  await field(page, "Later messages, as they come").check();
  const link = await makeLink(page);
  await expect(button(page, "Shared")).toBeVisible();

  const stranger = await visitor();
  const asked: string[] = [];
  stranger.on("request", (request) => asked.push(`${request.url()} ${request.headers().referer}`));
  await stranger.goto(link);
  await expect(stranger.getByRole("article", { name: "ada" })).toHaveCount(2);
  await expect(stranger.getByRole("img", { name: "dot.png" })).toHaveJSProperty("naturalWidth", 1);
  await expect(toolCards(stranger)).toHaveCount(0);
  await expect(button(stranger, "Delete dot.png")).toHaveCount(0);
  await button(stranger, "Preview dot.png").click();
  await expect(stranger.getByRole("dialog").getByRole("img")).toHaveJSProperty("naturalWidth", 1);
  await button(stranger, "Close").click();
  await send(page, "And one more thing.");
  await expect(answers(stranger).last()).toContainText("And one more thing.");
  expect(asked.join()).toContain("/preview");
  expect(asked.join()).not.toContain(new URL(link).hash.slice(1));

  await button(page, "Shared").click();
  await expect(row(page, "Anyone with the link")).toContainText("Opened");
  await button(page, "Revoke Anyone with the link").click();
  await button(page, "Revoke").click();
  await expectFailure(stranger, /has expired or been revoked/);
  await expect(transcript(stranger)).toBeHidden();
});

test("a named person signs in and watches a shared screen, but not a takeover", async ({
  chat: { page },
  visitor,
}) => {
  await button(page, "Screen").click();
  await send(
    page,
    `call: screen ${JSON.stringify({ action: "run", text: "xterm -maximized -bg '#ff0000'" })}`,
  );
  await button(page, "Share screen").click();
  await field(page, "People").fill("nobody");
  await button(page, "Make link").click();
  await expectFailure(page, /Nobody in your org is called/);
  await field(page, "People").fill(OPERATOR.name);
  const link = await makeLink(page);

  const viewer = await visitor();
  await viewer.goto(link);
  await signIn(viewer, OPERATOR);
  const canvas = viewer.getByRole("application").locator("canvas");
  const colour = () =>
    canvas.evaluate((element: HTMLCanvasElement) =>
      element.getContext("2d")?.getImageData(500, 500, 1, 1).data.join(),
    );
  await expect.poll(colour).toBe("255,0,0,255");

  await button(page, "Take over").click();
  await expect(viewer.getByText("its member has taken it over")).toBeVisible();
  await button(page, "Hand back").click();
  await expect.poll(colour).toBe("255,0,0,255");
});
