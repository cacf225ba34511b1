import { text } from "node:stream/consumers";

import { expect, type Page } from "@playwright/test";

import { test } from "./support/fixtures";
import {
  button,
  composer,
  confirm,
  expectFailure,
  field,
  row,
  send,
  transcript,
  turnEnded,
} from "./support/steps";

const card = (page: Page, name: string) => transcript(page).getByRole("figure", { name });

/** Gives the page a file as a person would. A picture of noise is larger than a model takes. */
async function hand(page: Page, how: "drop" | "paste", name: string) {
  await composer(page).evaluate(
    async (target, { how, name }) => {
      const picture = new ImageData(1400, 1400);
      picture.data.forEach((_, at) => (picture.data[at] = at % 4 === 3 ? 255 : Math.random() * 256));
      const canvas = new OffscreenCanvas(1400, 1400);
      canvas.getContext("2d")?.putImageData(picture, 0, 0);
      const content = name.endsWith(".png") ? await canvas.convertToBlob() : new Blob(["a,b\n1,2\n"]);
      const data = new DataTransfer();
      data.items.add(new File([content], name, { type: content.type }));
      const reach = { bubbles: true, cancelable: true };
      if (how === "drop") document.body.dispatchEvent(new DragEvent(how, { ...reach, dataTransfer: data }));
      else target.dispatchEvent(new ClipboardEvent(how, { ...reach, clipboardData: data }));
    },
    { how, name },
  );
}

test("files are attached by button, drop and paste, and named with @", async ({ chat: { page, api } }) => {
  const choosing = page.waitForEvent("filechooser");
  await button(page, "Attach files").click();
  const file = (name: string) => ({ name, mimeType: "application/pdf", buffer: Buffer.from("%PDF-1.7\n") });
  await (await choosing).setFiles([file("bill.pdf"), file("wrong.pdf")]);
  await hand(page, "drop", "table.csv");
  await hand(page, "paste", "photo.png");
  await expect(row(page, "photo.jpg")).toBeVisible();
  await button(page, "Remove wrong.pdf").click();

  await page.reload();
  await expect(page.getByRole("list", { name: "Attached files" }).getByRole("listitem")).toHaveCount(3);
  await button(page, "Send").click();
  await expect(transcript(page).getByRole("figure")).toHaveText([/bill.pdf/, /table.csv/, /photo.jpg/]);
  await expect(card(page, "photo.jpg").getByRole("img")).toHaveJSProperty("naturalWidth", 1400);
  await expect(page.getByRole("list", { name: "Attached files" })).toBeHidden();
  await turnEnded(page);

  await button(page, "Preview table.csv").click();
  await expect(page.frameLocator("iframe").locator("body")).toHaveText("a,b 1,2");
  await button(page, "Close").click();
  await button(page, "Delete table.csv").click();
  await confirm(page, "Delete");
  await expect(card(page, "table.csv")).toContainText("deleted");
  expect(JSON.stringify(await api("GET", "/attachments"))).not.toContain("table.csv");

  await api("POST", "/agents/assistant/exec", {
    command: ["sh", "-c", "mkdir notes; touch notes/plan 'notes/plan b'"],
  });
  await composer(page).pressSequentially("Read @no");
  await page.getByRole("option", { name: "notes" }).click();
  await expect(page.getByRole("option")).toHaveText(["plan", "plan b"]);
  await composer(page).press("ArrowDown");
  await composer(page).press("Enter");
  await expect(composer(page)).toHaveValue("Read @notes/plan\\ b ");
});

test("a shared page opens while the box sleeps, and can neither run nor fetch", async ({
  chat: { page, api },
  site,
  browser,
  stack,
}) => {
  const html = `<style>h1 { color: rgb(1, 2, 3); background: url(${site.url}/style) }</style><h1>Report</h1>
    <script>document.querySelector("h1").append(" ran"); fetch("${site.url}/script")</script>
    <meta http-equiv=refresh content="0; url=${site.url}/refresh"><link rel=stylesheet href=${site.url}/link>
    <img src=${site.url}/img><iframe src=${site.url}/frame></iframe><a href=${site.url}/click>More</a>`;
  await api("POST", "/agents/assistant/exec", {
    command: ["sh", "-c", 'printf %s "$0" > report.html', html],
  });
  await send(page, 'call: share {"path": "report.html"}');
  await expect(card(page, "report.html")).toBeVisible();
  await turnEnded(page);
  await api("POST", "/agents/assistant/stop");

  // Each refusal is logged as an error, which would fail a visitor's test.
  const context = await browser.newContext({ storageState: await page.context().storageState() });
  const viewer = await context.newPage();
  await viewer.goto(page.url());
  const downloading = viewer.waitForEvent("download");
  await viewer.getByRole("link", { name: "Download report.html" }).click();
  expect(await text(await (await downloading).createReadStream())).toBe(html);

  await button(viewer, "Preview report.html").click();
  const frame = viewer.frameLocator("iframe");
  await expect(frame.getByRole("heading")).toHaveText("Report");
  await expect(frame.getByRole("heading")).toHaveCSS("color", "rgb(1, 2, 3)");
  const source = await viewer.locator("iframe").getAttribute("src");
  const refused = viewer.waitForEvent("console", (message) => message.text().includes("frame-src"));
  await frame.getByRole("link", { name: "More" }).click();
  await refused;

  await viewer.goto(`${stack.url}${source}`);
  await expect(viewer.getByRole("heading")).toHaveText("Report");
  expect(await viewer.evaluate(() => window.origin)).toBe("null");
  expect(site.received).toEqual([]);
  await viewer.goto(site.url);
  expect(site.received).not.toEqual([]);
  await context.close();
  expect(await api("GET", "/boxes")).toMatchObject({ items: [{ state: "stopped" }] });
});

test("an owner chooses a search service, which is tried first", async ({ operator: { page }, site }) => {
  await page.goto("/settings/internet");
  await button(page, "Choose").click();
  await field(page, "URL").fill(`${site.url}/?format=json`);
  await button(page, "Save").click();
  await expectFailure(page, /no query/);
  await field(page, "URL").fill(site.url);
  await confirm(page, "Save");
  await expect(row(page, "SearXNG")).toContainText(site.url);
  expect(site.received.map(({ url }) => url.pathname)).toEqual(["/search"]);

  await button(page, "Remove SearXNG").click();
  await confirm(page, "Remove");
  await expect(row(page, "No search service")).toBeVisible();
});
