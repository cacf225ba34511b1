import { execFileSync } from "node:child_process";

import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { button, chooseFromMenu, confirm, expectFailure, field, row } from "./support/steps";

test("an image is uploaded, chosen for an agent with root, and kept while it is in use", async ({
  operator: { page, api },
  site,
}) => {
  await page.goto("/settings/images");
  await expect(page.getByText("No images yet")).toBeVisible();
  await button(page, "Add image").click();
  await field(page, "Name").fill("tiny");
  await field(page, "Reference").fill(`${new URL(site.url).host}/none`);
  await confirm(page, "Add image");
  await expect(page.getByRole("group").getByRole("alert")).toBeVisible();

  await button(page, "Add image").click();
  await page.getByRole("radio", { name: "From an archive" }).check();
  await field(page, "Name").fill("tiny");
  const buffer = execFileSync("tar", ["-czh", "-C", "/", "bin/busybox"], { maxBuffer: 1 << 24 });
  await field(page, "Archive").setInputFiles({ name: "tiny.tar.gz", mimeType: "application/gzip", buffer });
  await confirm(page, "Add image");
  await expect(page.getByText("Added the image tiny.")).toBeVisible();
  await expect(row(page, "tiny")).toContainText("tiny.tar.gz");

  await page.goto("/settings/agents");
  await chooseFromMenu(page, "assistant", "Edit");
  const root = field(page, "Members are root in their box");
  await expect(root).toBeDisabled();
  await field(page, "Image").selectOption("tiny");
  await root.check();
  await confirm(page, "Save");
  await expect(row(page, "assistant")).toContainText("Image: tiny · with root · changed");
  const command = ["/bin/busybox", "id", "-u"];
  expect(await api("POST", "/agents/assistant/exec", { command })).toMatchObject({ stdout: "0\n" });

  await page.goto("/settings/images");
  await expect(row(page, "tiny")).toContainText("Runs assistant");
  await chooseFromMenu(page, "tiny", "Remove");
  await button(page, "Remove").click();
  await expectFailure(page, /Agents run on this image/);
  await api("PATCH", "/agents/assistant", { image: null, root: false });
  await confirm(page, "Remove");
  await expect(page.getByText("No images yet")).toBeVisible();
});
