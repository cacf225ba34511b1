import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { chooseFromMenu, confirm, field, row, send } from "./support/steps";

test("another harness is chosen, explained, and told to whoever chats", async ({ chat: { page, api } }) => {
  await page.goto("/settings/agents");
  await chooseFromMenu(page, "assistant", "Edit");
  await field(page, "Harness").selectOption({ label: "Claude Code" });
  await expect(page.getByText(/Each box installs .*claude-agent-acp@.* the anthropic API/)).toBeVisible();
  await expect(page.getByText(/needs a provider with an API key/)).toBeVisible();
  await expect(page.getByRole("link", { name: "connect it over MCP" })).toHaveAttribute(
    "href",
    "/settings/mcp",
  );
  await confirm(page, "Save");
  await expect(row(page, "assistant")).toContainText("Harness: Claude Code · changed");

  await chooseFromMenu(page, "assistant", "Edit");
  await field(page, "Harness").selectOption({ label: "Another ACP program" });
  await field(page, "Command").fill("my-agent --name 'Big Ada'");
  await confirm(page, "Save");
  const harness_command = ["my-agent", "--name", "Big Ada"];
  expect(await api("GET", "/agents/assistant")).toMatchObject({ harness: "custom", harness_command });

  await page.goto("/");
  await expect(page.getByText("Harness: my-agent --name 'Big Ada'")).toBeVisible();
  await send(page, "Hello");
  await expect(page.getByText(/An admin has changed this agent's harness/)).toBeVisible();
  await expect(page.getByText(/Cannot run my-agent: command not found/)).toBeVisible();
});
