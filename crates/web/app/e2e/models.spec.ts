import { expect } from "@playwright/test";

import { joinAs, test } from "./support/fixtures";
import { answers, button, chooseFromMenu, confirm, field, row, send } from "./support/steps";

test("a model gets a window and a fallback, is fallen back from, and is retired", async ({
  stack: { model },
  chat: { page, api },
}) => {
  // Its provider does not know this name.
  await api("PATCH", "/providers/scripted", { models: [model.name, "gone"], concurrency: 2 });
  await page.goto("/settings/models");
  await expect(page.getByText("0 running, of at most 2")).toBeVisible();
  await chooseFromMenu(page, "gone of scripted", "Edit");
  await field(page, "Context window (tokens)").fill("32000");
  await field(page, "Reasoning effort").selectOption("high");
  await field(page, "First fallback").selectOption({ label: "scripted (scripted)" });
  await confirm(page, "Save");
  await expect(row(page, "gone")).toContainText("32,000 tokens · effort high");
  await field(page, "The org’s default").selectOption({ label: "gone (scripted)" });
  await expect(row(page, "gone")).toContainText("Default");

  await page.getByRole("link", { name: "New conversation" }).click();
  await send(page, "Hello");
  await expect(answers(page)).toContainText("You said: Hello");
  await expect(page.getByText("Switched from")).toBeVisible();

  await page.goto("/settings/models");
  await chooseFromMenu(page, "gone of scripted", "Retire");
  await confirm(page, "Retire");
  await expect(row(page, "gone")).toBeHidden();
});

test("a member chooses a model and adds a provider only once the org allows it", async ({
  stack: { model },
  chat: { page, api },
  visitor,
}) => {
  const bob = await joinAs("bob", api, visitor);
  await bob.goto("/settings/providers");
  await expect(bob.getByText("or let you add your own")).toBeVisible();

  await page.goto("/settings/models");
  await page.getByRole("checkbox", { name: /Members may choose/ }).click();
  await page.getByRole("checkbox", { name: /Members may add/ }).click();
  await expect
    .poll(() => api("GET", "/model-rules"))
    .toMatchObject({ member_choice: true, member_providers: true });

  await bob.reload();
  await button(bob, "New provider").click();
  await bob.getByRole("radio", { name: "Other" }).check();
  await field(bob, "Base URL").fill(model.openai_url);
  await button(bob, "Test connection").click();
  await expect(bob.getByRole("alert")).toContainText("not public");

  await bob.goto("/settings/models");
  await field(bob, "Your model").selectOption({ label: "scripted (scripted)" });
  await expect(field(bob, "Your model")).toHaveValue(/^model_/);
  await expect(bob.getByRole("button", { name: /^Actions for/ })).toBeHidden();
});
