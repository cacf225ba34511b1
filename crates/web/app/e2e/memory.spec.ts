import { expect } from "@playwright/test";

import { joinAs, test } from "./support/fixtures";
import { answers, button, chooseFromMenu, confirm, expectFailure, field, row, send } from "./support/steps";

test("what an agent saves can be browsed, linked, edited, shared and deleted", async ({
  chat: { page, api },
  visitor,
}) => {
  const link = (name: string) => page.getByRole("link", { name, exact: true });
  const note = { action: "save", title: "Garden", text: "Ask [[Grace|her]] about the roses. <b>x</b>" };
  await send(page, `call: memory ${JSON.stringify(note)}`);
  await expect(answers(page).last()).toContainText("Saved");
  const conversation = new URL(page.url()).pathname;

  await link("Memory").click();
  await expect(row(page, "Garden").getByRole("link").last()).toHaveAttribute("href", conversation);
  await button(page, "Add to memory").click();
  await field(page, "Fact").check();
  await field(page, "Subject").fill("Grace");
  await field(page, "Relation").fill("lives in");
  await field(page, "Object").fill("Zürich");
  await confirm(page, "Add");
  await field(page, "Search memory").fill("zurich");
  await expect(row(page, "Garden")).toBeHidden();
  await expect(row(page, "Grace lives in Zürich")).toBeVisible();

  await page.getByRole("radio", { name: "Graph" }).click();
  const nodes = page.getByRole("group", { name: "Graph" }).getByRole("link");
  await expect(nodes).toHaveCount(3);
  await link("Garden").click();
  await expect(row(page, "Garden")).toContainText("Ask her about the roses. <b>x</b>");
  await link("her").click();
  await expect(page.getByRole("heading", { level: 2 })).toContainText(["Grace", "Facts", "Linked from"]);

  await chooseFromMenu(page, "Garden", "Edit");
  const { items } = await api<{ items: { id: string }[] }>("GET", "/memories?about=Garden");
  await api("PATCH", `/memories/${items[0]?.id}`, { text: "Changed elsewhere. [[Grace]]" });
  await button(page, "Save").click();
  await expectFailure(page, /changed after you opened it/);
  await button(page, "Cancel").click();
  await chooseFromMenu(page, "Garden", "Edit");
  await field(page, "Text").fill("[[Grace]] waters on Mondays.");
  await confirm(page, "Save");
  await chooseFromMenu(page, "Garden", "Share or move");
  await confirm(page, "Share with the team");

  const bob = await joinAs("bob", api, visitor);
  await bob.goto("/memory");
  await expect(row(bob, "Garden")).toContainText(/waters on Mondays.*Shared by ada/);
  await expect(row(bob, "Garden").getByRole("link")).toHaveText(["Garden"]);
  await expect(button(bob, "Actions for Garden")).toBeHidden();
  await expect(row(bob, "Grace lives in Zürich")).toBeHidden();

  await chooseFromMenu(page, "Garden", "Delete");
  await confirm(page, "Delete");
  await expect(row(page, "Garden")).toBeHidden();
});
