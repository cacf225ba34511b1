import { readFile } from "node:fs/promises";

import { expect, type Page } from "@playwright/test";

import { joinAs, test } from "./support/fixtures";
import { button, chooseFromMenu, composer, confirm, expectFailure, field, row } from "./support/steps";

const PIXEL = Buffer.from("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7", "base64");

const csv = (text: string) => ({ name: "people.csv", mimeType: "text/csv", buffer: Buffer.from(text) });

const teamButton = (page: Page, team: string) => page.getByRole("button", { name: `Team: ${team}` });

test("an owner fills a team from a file, and suspends and removes in bulk", async ({
  chat: { page },
  visitor,
}) => {
  await page.goto("/settings/teams");
  await button(page, "New team").click();
  await field(page, "Name").fill("lab");
  await confirm(page, "Add team");
  await chooseFromMenu(page, "lab", "Members");
  await expect(teamButton(page, "lab")).toBeVisible();

  await button(page, "Import").click();
  await field(page, "File").setInputFiles(csv("Staff\n\nName;Role\nsam;boss\n"));
  await expect(page.getByRole("list", { name: "Problems" })).toContainText(/Line 4:.*boss/);
  await expect(button(page, "Invite all")).toBeDisabled();
  await field(page, "File").setInputFiles(csv("\ufeffName;Role\nsam;Admin\nkim\nlee\n"));
  await expect(page.getByRole("list", { name: "Preview" })).toContainText("sam, admin in lab");
  await button(page, "Invite all").click();
  const [links] = await Promise.all([page.waitForEvent("download"), button(page, "Save the links").click()]);
  await confirm(page, "Done");

  const sam = await visitor();
  await sam.goto(/^sam,.*,(http[^,]+),/m.exec(await readFile(await links.path(), "utf8"))?.[1] ?? "");
  await field(sam, "Password").fill("another long password");
  await button(sam, "Join").click();
  await expect(composer(sam)).toBeVisible();

  await field(page, "Select all shown").check();
  await chooseFromMenu(page, "the selected", "Suspend");
  await confirm(page, "Suspend");
  await expect(row(page, "kim")).toContainText("Suspended");
  await expect(button(sam, "Sign in")).toBeVisible();
  await chooseFromMenu(page, "sam", "Resume");
  await confirm(page, "Resume");
  await field(page, "Filter by status").selectOption("suspended");
  await expect(row(page, "sam")).toBeHidden();
  await chooseFromMenu(page, "the selected", "Remove");
  await confirm(page, "Remove");
  await expect(page.getByText("Nobody matches")).toBeVisible();

  await field(page, "Filter by status").selectOption("");
  await expect(row(page, "sam")).toBeVisible();
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Export" }).click(),
  ]);
  expect(await readFile(await file.path(), "utf8")).toMatch(
    /\nada,lab,owner,.*\r\nsam,lab,admin,active,.*\r\n$/,
  );

  await page.goto("/settings/teams");
  await chooseFromMenu(page, "lab", "Delete");
  await field(page, "Type its name to confirm").fill("default");
  await button(page, "Delete").click();
  await expectFailure(page, /another name/);
  await field(page, "Type its name to confirm").fill("lab");
  await button(page, "Delete").click();
  await expect(row(page, "default")).toContainText("Current");
  await expect(row(page, "lab")).toBeHidden();
});

test("a member switches teams, sees the org's name and logo, and loses a reserved agent", async ({
  chat: { page, api },
  visitor,
}) => {
  const sam = await joinAs("sam", api, visitor);
  await api("POST", "/teams", { name: "lab" });
  await api("PUT", "/members/sam?in_team=lab", { role: "member" });
  await api("POST", "/agents", { name: "payroll" });
  await sam.goto("/settings/agents");
  await expect(row(sam, "payroll")).toBeVisible();

  await page.goto("/settings/agents");
  await chooseFromMenu(page, "payroll", "Who may use it");
  await field(page, "It is for").selectOption("admin");
  await confirm(page, "Save");
  await expect(row(page, "payroll")).toContainText("Admins and owners");

  await page.goto("/settings/org");
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "a.gif", mimeType: "image/gif", buffer: PIXEL });
  await expect(button(page, "Remove")).toBeVisible();
  await field(page, "Display name").fill("Harbour School");
  await button(page, "Save").click();
  await expect(page.getByText("Saved")).toBeVisible();

  await sam.reload();
  await expect(row(sam, "assistant")).toBeVisible();
  await expect(row(sam, "payroll")).toBeHidden();
  await expect(teamButton(sam, "default")).toContainText("Harbour School");
  await expect(teamButton(sam, "default").locator("img")).toHaveJSProperty("naturalWidth", 1);
  await teamButton(sam, "default").click();
  await sam.getByRole("menuitemradio", { name: "lab" }).click();
  await expect(teamButton(sam, "lab")).toBeVisible();
  await expect(composer(sam)).toBeVisible();
});

test("the operator adds an org, whose owner sees nothing of the first", async ({
  operator: { page },
  visitor,
}) => {
  await page.goto("/settings/org");
  await button(page, "New org").click();
  await field(page, "Name").fill("acme");
  await field(page, "First owner").fill("boss");
  await button(page, "Add org").click();
  const link = await field(page, "Invite link").inputValue();
  await confirm(page, "Done");

  const boss = await visitor();
  await boss.goto(link);
  await field(boss, "Password").fill("another long password");
  await button(boss, "Join").click();
  await expect(button(boss, "Join")).toBeHidden();
  await boss.goto("/settings/members");
  await expect(row(boss, "boss")).toBeVisible();
  await expect(row(boss, "ada")).toBeHidden();

  await chooseFromMenu(page, "acme", "Delete");
  await field(page, "Type its name to confirm").fill("acme");
  await confirm(page, "Delete");
  await expect(row(page, "acme")).toBeHidden();
  await expect(button(boss, "Sign in")).toBeVisible();
});

test("an invite link that a phone can open has a QR code", async ({ operator: { page }, stack }) => {
  const code = page.getByRole("img", { name: "The invite link as a QR code" });
  async function invite(name: string) {
    await page.goto("/settings/members");
    await button(page, "Invite").click();
    await field(page, "Name").fill(name);
    await button(page, "Create invite link").click();
    await expect(field(page, "Invite link")).toBeVisible();
  }
  await invite("sam");
  await expect(code).toBeHidden();

  await page.route("**/api/v1/members", async (route) => {
    const response = await route.fetch();
    const body = (await response.text()).replace(stack.url, "https://rowhouse.test");
    await route.fulfill({ response, body });
  });
  await invite("kim");
  await expect(code).toBeVisible();
});
