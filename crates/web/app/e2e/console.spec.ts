import { expect } from "@playwright/test";

import { joinAs, test } from "./support/fixtures";
import { answers, button, confirm, field, row, send, turnEnded } from "./support/steps";

test("an owner sees the team's boxes, limits them, and resets some in bulk", async ({
  chat: { page, api },
  visitor,
}) => {
  const sam = await joinAs("sam", api, visitor);
  await send(sam, "Hello");
  await expect(answers(sam)).toContainText("You said: Hello");
  await turnEnded(sam);
  const shell = (script: string) =>
    api<{ stdout: string }>("POST", "/agents/assistant/exec", { command: ["sh", "-c", script] });
  await shell("head -c 19M /dev/urandom >large");

  await page.goto("/settings/overview");
  await expect(row(page, "Running boxes")).toContainText(/2of 2/);

  await page.goto("/settings/quotas");
  await button(page, "Set a quota").click();
  await field(page, "MiB").fill("20");
  await confirm(page, "Save");
  await expect(row(page, "Disk for the org")).toContainText("20 MiB for each box");
  await sam.goto("/settings/quotas");
  await expect(row(sam, "Disk")).toContainText("Set for the org");
  await expect(button(sam, "Set a quota")).toBeHidden();

  await page.goto("/settings/boxes");
  await expect(row(page, "ada with assistant")).toContainText(/Nearly full.*19 MiB of 20 MiB on disk/);
  await field(page, "Select all shown").check();
  await field(page, "Search by member or agent").fill("ada");
  await expect(row(page, "sam with assistant")).toBeHidden();
  await button(page, "Reset selected").click();
  await expect(page.getByRole("dialog")).toContainText("Reset the box of ada with assistant?");
  await confirm(page, "Reset");
  expect((await shell("ls large")).stdout).toBe("");
  await field(page, "Search by member or agent").fill("");
  await expect(row(page, "sam with assistant")).toContainText("Running");
});
