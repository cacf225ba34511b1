import { createHmac } from "node:crypto";

import { expect } from "@playwright/test";

import { OPERATOR, test } from "./support/fixtures";
import { button, composer, confirm, decide, expectFailure, field, row, signIn } from "./support/steps";

/** What an authenticator app shows now (RFC 6238). */
function codeFor(key: string) {
  const bits = [...key].map((it) =>
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".indexOf(it).toString(2).padStart(5, "0"),
  );
  const seed = Buffer.from((bits.join("").match(/.{8}/g) ?? []).map((byte) => parseInt(byte, 2)));
  const step = Buffer.alloc(8);
  step.writeUInt32BE(Math.floor(Date.now() / 30_000), 4);
  const digest = createHmac("sha1", seed).update(step).digest();
  const number = digest.readUInt32BE(digest.readUInt8(19) & 15) & 0x7fffffff;
  return String(number % 1e6).padStart(6, "0");
}

test("an authenticator app guards an account, until the operator's link resets it", async ({
  stack,
  visitor,
  operator: { page },
}) => {
  await page.goto("/settings/account");
  await button(page, "Turn on").click();
  await page.getByRole("dialog").getByLabel("Password").fill(OPERATOR.password);
  await button(page, "Continue").click();
  await expect(page.getByRole("img", { name: /^QR code/ })).toBeVisible();
  await field(page, "Code").fill(codeFor(await field(page, "Key").inputValue()));
  await page.keyboard.press("Enter");
  const recovery = await page
    .getByRole("list", { name: "Recovery codes" })
    .getByRole("listitem")
    .first()
    .innerText();
  await confirm(page, "Done");
  await expect(row(page, "Recovery codes")).toContainText("10 left");

  const other = await visitor();
  await other.goto("/");
  await signIn(other, OPERATOR);
  await field(other, "Code").fill("12345");
  await button(other, "Sign in").click();
  await expectFailure(other, /code is wrong/);
  await field(other, "Code").fill(recovery);
  await button(other, "Sign in").click();
  await expect(composer(other)).toBeVisible();

  const link = await stack.command(["reset-password", OPERATOR.name], /http\S+/);
  await other.goto(link);
  await expect(other.getByText("turns your authenticator app off")).toBeVisible();
  await field(other, "New password").fill("a newer password");
  await button(other, "Set password").click();
  await expect(composer(other)).toBeVisible();
  await page.goto(link);
  await expectFailure(page, /has been used/);
  await page.getByRole("link", { name: "Go to sign-in" }).click();
  await signIn(page, { ...OPERATOR, password: "a newer password" });
  await expect(composer(page)).toBeVisible();
});

test("a command line is let in by its code, listed, and signed out", async ({
  stack,
  operator: { page },
}) => {
  async function post<T>(path: string, body: object) {
    const request = {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    };
    return (await (await fetch(`${stack.url}/api/v1${path}`, request)).json()) as T;
  }
  const asked = { label: "laptop", scopes: ["chat"], expires_in_s: 7 * 86_400 };
  const { url, user_code, device_code } = await post<Record<"url" | "user_code" | "device_code", string>>(
    "/device-requests",
    asked,
  );

  await page.goto(url);
  await field(page, "Code").fill("AAAA-AAAA");
  await button(page, "Continue").click();
  await expectFailure(page, /No device is waiting/);
  await field(page, "Code").fill(user_code);
  await button(page, "Continue").click();
  await expect(page.getByRole("definition")).toHaveText([
    "laptop",
    "127.0.0.1",
    "Talk to agents",
    "in 7 days",
    "ada",
  ]);
  await decide(page.getByRole("main").filter({ hasText: "act as you?" }), "Allow");

  const { token } = await post<{ token: { token: string } }>("/device-requests/token", { device_code });
  const headers = { Authorization: `Bearer ${token.token}` };
  const status = async () => (await fetch(`${stack.url}/api/v1/me`, { headers })).status;
  expect(await status()).toBe(200);
  await page.goto("/settings/devices");
  await expect(page.getByText("This browser", { exact: true })).toBeVisible();
  await expect(row(page, "laptop")).toContainText(/chat.*expires in 7 days/);
  await row(page, "laptop").getByRole("button", { name: "Sign out" }).click();
  await confirm(page, "Sign out");
  expect(await status()).toBe(401);
});

test("a token has the scopes and the lifetime that were chosen", async ({ stack, operator: { page } }) => {
  await page.goto("/settings/tokens");
  await button(page, "New token").click();
  await field(page, "Label").fill("bot");
  await field(page, "All that you may do").uncheck();
  await field(page, "Talk to agents").check();
  await field(page, "Expires").selectOption("In 30 days");
  await button(page, "Create token").click();
  const headers = { Authorization: `Bearer ${await field(page, "Token").inputValue()}` };
  await confirm(page, "Done");
  await expect(row(page, "bot")).toContainText("expires in 30 days");
  const status = async (path: string) => (await fetch(`${stack.url}/api/v1/${path}`, { headers })).status;
  expect([await status("conversations"), await status("members")]).toEqual([200, 403]);
});
