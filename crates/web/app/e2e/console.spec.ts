import { copyFile, mkdir } from "node:fs/promises";
import { join } from "node:path";

import { expect } from "@playwright/test";

import { joinAs, test } from "./support/fixtures";
import { answers, button, chooseFromMenu, confirm, field, row, send, turnEnded } from "./support/steps";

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

test("a box with root is taken back to its image, and keeps its home", async ({
  operator: { page, api },
  stack,
}) => {
  const image = join(stack.data, "../image");
  await mkdir(join(image, "bin"), { recursive: true });
  await copyFile("/bin/busybox", join(image, "bin/sh"));
  const shell = async (script: string) =>
    (await api<{ stdout: string }>("POST", "/agents/assistant/exec", { command: ["sh", "-c", script] }))
      .stdout;
  await stack.command(["agent", "set", "assistant", "--image", image, "--root", "--json"], /"root"/);
  const survey = "for file in /installed diary; do [ ! -e $file ] || echo $file; done";
  expect(await shell(`echo >/installed; echo >diary; ${survey}`)).toBe("/installed\ndiary\n");

  await page.goto("/settings/boxes");
  await chooseFromMenu(page, "ada with assistant", "Reset system");
  await expect(page.getByRole("dialog")).toContainText("Reset the system in the box of ada with assistant?");
  await confirm(page, "Reset");
  expect(await shell(survey)).toBe("diary\n");
});
