import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

import { expect, type Page } from "@playwright/test";

import { joinAs, test } from "./support/fixtures";
import { button, chooseFromMenu, confirm, expectFailure, field, row, send, turnEnded } from "./support/steps";

const skillFile = (name: string, description: string) =>
  `---\nname: ${name}\ndescription: ${description}\n---\nGreet warmly.\n`;

async function choose(page: Page, label: string, files: Parameters<Page["setInputFiles"]>[1]) {
  const chooser = page.waitForEvent("filechooser");
  await button(page, label).click();
  await (await chooser).setFiles(files);
}

test("skills, shared files and instructions go from the settings to the box", async ({
  chat: { page, api },
  visitor,
}, info) => {
  const run = async (script: string) =>
    (await api<{ stdout: string }>("POST", "/agents/assistant/exec", { command: ["sh", "-c", script] }))
      .stdout;

  await test.step("a folder from Windows becomes the team's skill, and its script runs", async () => {
    const folder = info.outputPath("Grüße");
    for (const [path, text] of Object.entries({
      "skill.md": `\ufeff${skillFile("greet", "Use when: someone <b>arrives</b>")}`,
      "scripts/grüße.sh": "#!/bin/sh\necho hello\n",
      ".git/config": "",
    })) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), text.replaceAll("\n", "\r\n"));
    }
    await page.goto("/settings/skills");
    await button(page, "Add skills").click();
    await choose(page, "Choose a folder", folder);
    await field(page, "Applies to").selectOption("the team");
    await confirm(page, "Add");
    await expect(row(page, "greet")).toContainText("Use when: someone <b>arrives</b>");
    await expect(row(page, "greet")).toContainText("For the team · 2 files");
    expect(await run("/library/skills/greet/scripts/grüße.sh")).toBe("hello\n");
  });

  await test.step("a file that cannot load is shown with the reason, and the others are added", async () => {
    const file = (name: string, text: string) => ({
      name,
      mimeType: "text/plain",
      buffer: Buffer.from(text),
    });
    await button(page, "Add skills").click();
    await choose(page, "Choose files", [
      file("bad.md", "# Steps"),
      file("good.md", skillFile("notes", "Notes.")),
    ]);
    await button(page, "Add").click();
    await expectFailure(page, /^bad.md: SKILL.md does not start with/);
    await button(page, "Cancel").click();
    await chooseFromMenu(page, "notes", "Remove");
    await confirm(page, "Remove");

    await button(page, "Share files").click();
    await choose(page, "Choose files", file("prices.csv", "tea,3"));
    await confirm(page, "Add");
    expect(await run("ls /library/skills; cat /library/shared/prices/prices.csv")).toBe("greet\ntea,3");
    const download = page.waitForEvent("download");
    await chooseFromMenu(page, "prices", "Download");
    expect((await download).suggestedFilename()).toBe("prices.zip");
  });

  await test.step("a draft is read, and counts once it is accepted", async () => {
    await page.goto("/");
    await send(
      page,
      `call: skill ${JSON.stringify({ action: "draft", text: skillFile("greet", "My own way.") })}`,
    );
    await turnEnded(page);
    await page.goto("/settings/skills");
    await button(page, "Review").click();
    await expect(row(page, "SKILL.md")).toContainText("My own way.");
    await expect(page.getByRole("dialog")).toContainText("take the place of the team’s");
    expect(await run("cat /library/skills/greet/SKILL.md")).toContain("arrives");
    await confirm(page, "Accept");
    await expect(row(page, "greet").first()).toContainText("Gives way to yours");
    expect(await run("cat /library/skills/greet/SKILL.md")).toContain("My own way.");
  });

  await test.step("a member reads the team's instructions, and sees nothing of another's own", async () => {
    await page.getByRole("link", { name: "Instructions" }).click();
    for (const [whose, text] of Object.entries({ "The team": "Use metres.", You: "Call me Countess." })) {
      await row(page, whose).getByRole("button", { name: "Edit" }).click();
      await field(page, "Instructions").fill(text);
      await confirm(page, "Save");
      await expect(row(page, whose)).toContainText(text);
    }
    const bob = await joinAs("bob", api, visitor);
    await bob.goto("/settings/instructions");
    await expect(row(bob, "You")).toContainText("None yet.");
    await row(bob, "The team").getByRole("button", { name: "Read" }).click();
    await expect(bob.getByRole("dialog")).toContainText("Use metres.");
    await bob.goto("/settings/skills");
    await expect(row(bob, "greet")).toContainText("For the team");
    await expect(row(bob, "prices")).toBeHidden();
  });
});
