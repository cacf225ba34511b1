import { expect } from "@playwright/test";

import { OPERATOR, test } from "./support/fixtures";
import { answers, button, composer, expectFailure, field, send, toolCards, turnEnded } from "./support/steps";

test("from the printed link to a tool call, and a second member who sees none of it", async ({
  stack,
  visitor,
}) => {
  const ada = await visitor();
  const bob = await visitor();

  await test.step("the operator chooses a password", async () => {
    await ada.goto(stack.setupLink);
    await field(ada, "Name").fill(OPERATOR.name);
    await field(ada, "Password").fill(OPERATOR.password);
    await button(ada, "Continue").click();
  });

  await test.step("a wrong key is refused with cause and remedy", async () => {
    await ada.getByRole("radio", { name: "Other" }).check();
    await field(ada, "Base URL").fill(stack.model.openai_url);
    await field(ada, "API key").fill("not-the-key");
    await button(ada, "Test connection").click();
    await expectFailure(ada, /key/i);
  });

  await test.step("the key that was found works", async () => {
    await ada.getByRole("radio", { name: /found in OPENAI_API_KEY/ }).check();
    await button(ada, "Test connection").click();
    await expect(ada.getByRole("checkbox", { name: stack.model.name })).toBeChecked();
    await button(ada, "Add provider").click();
  });

  await test.step("the internet mode is chosen for the org", async () => {
    await expect(ada.getByRole("radio", { name: /^Ask first/ })).toBeChecked();
    await ada.getByRole("radio", { name: /^Closed/ }).check();
    await button(ada, "Continue").click();
  });

  await test.step("the recovery key is handed over", async () => {
    await button(ada, "Show the key").click();
    const key = await field(ada, "Recovery key").inputValue();
    await field(ada, "Its last 8 characters").fill(key.slice(-8));
    await button(ada, "Confirm").click();
  });

  await test.step("the agent runs a command", async () => {
    await send(ada, "run: echo secret-$((6*7)) | tee diary.txt");
    await expect(answers(ada)).toContainText("The tool said: secret-42");
    await turnEnded(ada);
    await toolCards(ada).getByRole("button", { expanded: false }).click();
    await expect(toolCards(ada)).toContainText("secret-42");
  });
  const conversation = ada.url();

  await test.step("an invite works once", async () => {
    await ada.getByRole("link", { name: "Settings for ada" }).click();
    await ada.getByRole("link", { name: "Members" }).click();
    await button(ada, "Invite").click();
    await field(ada, "Name").fill("bob");
    await button(ada, "Create invite link").click();
    const link = await field(ada, "Invite link").inputValue();

    await bob.goto(link);
    await field(bob, "Password").fill("another long password");
    await button(bob, "Join").click();
    await expect(composer(bob)).toBeVisible();

    await ada.goto(link);
    await expectFailure(ada, /link|invite/i);
  });

  await test.step("the second member sees nothing of the first", async () => {
    await expect(bob.getByRole("region", { name: "Conversations" })).toContainText("None yet");
    await send(bob, "run: cat diary.txt");
    await expect(answers(bob)).toContainText("No such file");
    await bob.goto(conversation);
    await expect(bob.getByText("There is nothing here")).toBeVisible();
    await bob.goto("/settings/account");
    const sections = bob.getByRole("navigation", { name: "Settings" }).getByRole("link");
    const names =
      "Account Notifications Devices Tokens SSH Shares Triggers MCP Instructions Skills Models Providers Internet " +
      "Secrets Connectors Policies Guardian Budgets Members Agents Boxes Quotas Usage Activity Operations";
    await expect(sections).toHaveText(names.split(" "));
    await bob.getByRole("link", { name: "Internet" }).click();
    await expect(bob.getByRole("group", { name: "In force" })).toContainText("Closed (set for the org)");
  });
});

test("the provider can be skipped, and a message that cannot be sent is kept", async ({
  operator: { page },
}) => {
  await page.goto("/setup");
  await page.getByRole("link", { name: "Skip for now" }).click();
  await button(page, "Continue").click();
  await page.getByRole("link", { name: "Remind me later" }).click();
  await expect(page.getByRole("link", { name: "Connect a model" })).toBeVisible();

  await composer(page).fill("Is anyone there?");
  await composer(page).press("Enter");
  await expectFailure(page, /model/i);
  await page.reload();
  await expect(composer(page)).toHaveValue("Is anyone there?");
  await expect(page.getByRole("region", { name: "Conversations" })).toContainText("None yet");
});
