import { createHash } from "node:crypto";

import { expect, type Page } from "@playwright/test";

import { OPERATOR, test } from "./support/fixtures";
import { button, confirm, expectFailure, field, row, signIn } from "./support/steps";

const VERIFIER = "a-verifier-that-only-the-client-knows-0123456789";

/** The status of a request for the list of tools. */
async function statusWith(page: Page, token: string) {
  const headers = { Authorization: `Bearer ${token}`, Accept: "application/json, text/event-stream" };
  const data = { jsonrpc: "2.0", id: 1, method: "tools/list" };
  return (await page.request.post("/mcp/assistant", { headers, data })).status();
}

test("a client sends a member to sign in and agree, and is then revoked", async ({
  stack,
  operator,
  site,
  visitor,
}) => {
  const page = await visitor();
  const back = `${site.url}/back`;
  const data = { client_name: "<b>Editor</b>", redirect_uris: [back] };
  const registered = await page.request.post("/oauth/register", { data });
  const { client_id } = (await registered.json()) as { client_id: string };
  const link = (redirect_uri: string) =>
    `/oauth/authorize?${new URLSearchParams({
      response_type: "code",
      client_id,
      redirect_uri,
      code_challenge: createHash("sha256").update(VERIFIER).digest("base64url"),
      code_challenge_method: "S256",
      resource: `${stack.url}/mcp/assistant`,
      state: "1e5",
    })}`;
  const answer = () => Object.fromEntries(new URL(page.url()).searchParams);

  await page.goto(link(`${site.url}/elsewhere`));
  await signIn(page, OPERATOR);
  await expectFailure(page, /has not registered/);
  expect(site.received).toEqual([]);

  await page.goto(link(back));
  await expect(page.getByRole("heading")).toHaveText("Let this client use your box with assistant?");
  await expect(page.getByRole("definition")).toHaveText(["<b>Editor</b>", /this device/, "ada"]);
  await button(page, "Deny").click();
  await page.waitForURL(`${back}?*`);
  expect(answer()).toEqual({ error: "access_denied", iss: stack.url, state: "1e5" });

  await page.goto(link(back));
  await button(page, "Allow").click();
  await page.waitForURL(`${back}?*`);
  const form = {
    grant_type: "authorization_code",
    code: answer().code ?? "",
    code_verifier: VERIFIER,
    client_id,
  };
  const tokens = await page.request.post("/oauth/token", { form });
  const { access_token } = (await tokens.json()) as { access_token: string };
  expect(await statusWith(page, access_token)).toBe(200);

  await operator.page.goto("/settings/mcp");
  await expect(row(operator.page, "<b>Editor</b>")).toContainText("Signed in from 127.0.0.1");
  await button(operator.page, "Revoke").click();
  await confirm(operator.page, "Revoke");
  await expect(operator.page.getByText("No clients yet")).toBeVisible();
  expect(await statusWith(page, access_token)).toBe(401);

  await field(operator.page, "Client").selectOption("Cursor");
  await button(operator.page, "Use a token").click();
  await field(operator.page, "Label").fill("laptop");
  await confirm(operator.page, "Create token");
  const lines = await operator.page.getByRole("code").innerText();
  expect(lines).toContain(`"url": "${stack.url}/mcp/assistant"`);
  expect(await statusWith(page, /Bearer ([\w-]+)/.exec(lines)?.[1] ?? "")).toBe(200);
});
