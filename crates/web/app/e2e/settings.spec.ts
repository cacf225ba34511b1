import { expect } from "@playwright/test";

import { OPERATOR, test } from "./support/fixtures";
import {
  answers,
  button,
  chooseFromMenu,
  composer,
  confirm,
  expectFailure,
  field,
  row,
  send,
  signIn,
  turnEnded,
} from "./support/steps";

test("a password, a theme and a token", async ({ stack, operator: { page } }) => {
  await page.goto("/settings/tokens");
  await button(page, "New token").click();
  await field(page, "Label").fill("laptop");
  await button(page, "Create token").click();
  const headers = { Authorization: `Bearer ${await field(page, "Token").inputValue()}` };
  const status = async () => (await fetch(`${stack.url}/api/v1/me`, { headers })).status;
  await confirm(page, "Done");
  expect(await status()).toBe(200);
  await row(page, "laptop").getByRole("button", { name: "Revoke" }).click();
  await confirm(page, "Revoke");
  expect(await status()).toBe(401);

  await page.getByRole("link", { name: "Account" }).click();
  await page.getByRole("radio", { name: "Dark" }).check();
  await button(page, "Change").click();
  await field(page, "Current password").fill("not the password");
  await field(page, "New password").fill("a newer password");
  await button(page, "Change password").click();
  await expectFailure(page, /password/i);
  await field(page, "Current password").fill(OPERATOR.password);
  await confirm(page, "Change password");

  await button(page, "Sign out").click();
  await signIn(page, { ...OPERATOR, password: "a newer password" });
  await expect(composer(page)).toBeVisible();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(25, 26, 27)");
});

test("a new agent on a second provider is chosen, used, counted and stopped", async ({
  stack: { model },
  chat: { page, api },
}) => {
  await page.goto("/settings/providers");
  await button(page, "New provider").click();
  await page.getByRole("radio", { name: "Anthropic", exact: true }).check();
  await field(page, "Base URL").fill(model.anthropic_url);
  await field(page, "API key").fill(model.key);
  await button(page, "Test connection").click();
  await confirm(page, "Add provider");
  await page.getByRole("link", { name: "Models" }).click();
  await field(page, "The org’s default").selectOption({ label: `${model.name} (anthropic)` });
  await expect
    .poll(() => api("GET", "/models"))
    .toMatchObject({
      items: expect.arrayContaining([expect.objectContaining({ provider: "anthropic", default: true })]),
    });

  await page.getByRole("link", { name: "Agents" }).click();
  await button(page, "New agent").click();
  await field(page, "Name").fill("scribe");
  await page.getByRole("checkbox", { name: "search", exact: true }).uncheck();
  await confirm(page, "Add agent");
  await chooseFromMenu(page, "scribe", "Edit");
  await field(page, "Memory (MiB)").fill("512");
  await field(page, "An idle box").selectOption("Keeps running");
  await confirm(page, "Save");
  // The first agent has every tool that the server knows.
  const first = await api<{ tools: string[] }>("GET", "/agents/assistant");
  const tools = first.tools.filter((tool) => tool !== "search");
  expect(await api("GET", "/agents/scribe")).toMatchObject({ tools, memory_mib: 512, idle_seconds: null });

  await page.getByRole("link", { name: "New conversation" }).click();
  await field(page, "Agent").selectOption("scribe");
  await send(page, "Hello");
  await expect(answers(page)).toContainText("You said: Hello");
  await turnEnded(page);

  await page.goto("/settings/boxes");
  await chooseFromMenu(page, "ada with scribe", "Hibernate");
  await confirm(page, "Hibernate");
  // Without root or systemd, the server has no freezer.
  await expect(row(page, "ada with scribe")).toContainText(
    process.getuid?.() === 0 ? "Hibernated" : /Hibernated|Stopped/,
  );
  await api("POST", "/agents/scribe/exec", { command: ["true"] });
  await page.reload();
  await row(page, "ada with scribe").getByRole("button", { name: "Stop" }).click();
  await confirm(page, "Stop");
  await expect(row(page, "ada with scribe")).toContainText("Stopped");
  await page.getByRole("link", { name: "Usage" }).click();
  await expect(page.getByRole("row", { name: /^ada 1 / })).toBeVisible();
});

test("a member is shown what their role allows, until they are removed", async ({
  operator: { page, api },
  visitor,
}) => {
  const { url } = await api<{ url: string }>("POST", "/members", { name: "vic", role: "viewer" });
  const vic = await visitor();
  await vic.goto(url);
  await field(vic, "Password").fill("a viewer's password");
  await button(vic, "Join").click();
  await expect(vic.getByText("You are a viewer")).toBeVisible();
  await expect(composer(vic).or(button(vic, "Terminal"))).toHaveCount(0);
  await vic.goto("/settings/members");
  await expect(row(vic, "ada")).toBeVisible();
  await expect(vic.getByRole("main").getByRole("button")).toHaveCount(0);

  await page.goto("/settings/members");
  await chooseFromMenu(page, "vic", "Change role");
  await field(page, "Role").selectOption("member");
  await confirm(page, "Save");
  await vic.goto("/");
  await expect(composer(vic)).toBeVisible();

  await chooseFromMenu(page, "vic", "Remove");
  await confirm(page, "Remove");
  await expect(button(vic, "Sign in")).toBeVisible();
});
