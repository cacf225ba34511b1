import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { button, confirm, expectFailure, field, row } from "./support/steps";

test("an operation is found after a reload and cancelled, and a build says why it failed", async ({
  operator: { page, api },
  stack,
}) => {
  const silent = createServer().listen(0, "127.0.0.1").unref();
  await once(silent, "listening");
  const host = `127.0.0.1:${(silent.address() as AddressInfo).port}`;
  await api("POST", "/images", { name: "slow", source: `${host}/box` });

  await page.goto("/settings/images");
  const pull = page.getByRole("group", { name: "Add the image slow" });
  await expect(pull.getByRole("status")).toContainText("Looking up");
  await expect(pull.getByRole("progressbar")).toBeVisible();
  await pull.getByRole("button", { name: "Cancel" }).click();
  await expect(pull).toContainText("The operation was cancelled.");
  silent.close().closeAllConnections();

  const { csrf_token } = await api<{ csrf_token: string }>("GET", "/me");
  await page.request.put("/api/v1/images/bare", {
    headers: { Origin: stack.url, "X-CSRF-Token": csrf_token },
    data: execFileSync("tar", ["-ch", "-C", "/", "bin/busybox"], { maxBuffer: 1 << 24 }),
  });
  await expect.poll(() => api("GET", "/images")).toMatchObject({ items: [{ name: "bare" }] });
  await page.reload();
  await button(page, "Build image").click();
  await field(page, "Base").selectOption("bare");
  await page.getByText("More options").click();
  await field(page, "Mirror").fill(`http://${host}`);
  await field(page, "Further packages").fill("jq --purge");
  await button(page, "Build").click();
  await expectFailure(page, /--purge.* is not the name of a package/);
  await field(page, "Further packages").fill("jq");
  await confirm(page, "Build");
  await expect(page.getByRole("group", { name: "Build the image ready" })).toContainText("lacks a shell");

  await page.goto("/settings/operations");
  await expect(row(page, "Add the image slow")).toContainText("Cancelled");
  await expect(row(page, "Add the image bare")).toContainText("Added the image bare.");
  await button(page, "Open Build the image ready").click();
  await page.getByText("Details").click();
  await expect(page.getByRole("list", { name: "Steps and log" })).toHaveText("Starting a box on bare");
});
