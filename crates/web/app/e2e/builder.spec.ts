import { writeFile } from "node:fs/promises";
import { join } from "node:path";

import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { withTracker } from "./support/servers";
import { button, chooseFromMenu, confirm, decide, field, row, send, turnEnded } from "./support/steps";
import { buildsGreeter } from "./tour/workshop";

test.use({ upArgs: ["--dangerously-movable-clock", "true"] });

const SENTENCE = "Every Monday, summarise the new issues in our tracker and send them to me";
const WEEK_MS = 7 * 24 * 3_600_000;

const cases = `
[[case]]
name = "new issues are summed up"
contains = ["Login is slow"]
sent = [{ to = "tracker/list_issues", contains = ["since"] }]
stand_in = [{ tool = "tracker/list_issues", reply = [{ title = "Login is slow" }] }]

[[case]]
name = "a quiet week sends nothing"
not_matches = ['\\S']
stand_in = [{ tool = "tracker/list_issues", reply = [] }]
`;

const workflow = (condition: string) => ({
  kind: "workflow",
  summary: "Each Monday at nine, it sums up the issues that are new since its last run.",
  text: `
name = "weekly-issues"
description = "Sums up the new issues."
deliver = "{{ steps.summary.output }}"
schedule = { cron = "0 9 * * 1" }

[[step]]
name = "issues"
connector = "tracker/list_issues"
arguments = { since = "{{ run.previous_at }}" }

[[step]]
name = "summary"
prompt = "Sum up these issues: {{ steps.issues.output }}"
${condition}

[grant]
connectors = ["tracker/list_issues"]
`,
});

// Its first draft forgets the quiet week. A summary is the model's echo of its prompt, and so of what was fetched.
const script = [
  {
    after: SENTENCE,
    tool: "workshop",
    arguments: { action: "build", text: "A summary of new issues each Monday" },
  },
  { after: "The Builder has taken over", text: "I have handed this to the Builder." },
  {
    after: "A summary of new issues each Monday",
    tool: "look_up",
    arguments: { kind: "connector", name: "tracker" },
  },
  { after: "tracker/list_issues: Lists issues", text: "At what time on Monday?" },
  { after: "At nine, please", tool: "hand_in", arguments: { kind: "cases", text: cases } },
  { after: "Stored the cases", tool: "hand_in", arguments: workflow("") },
  { after: "End your turn now", text: "It is being tested." },
  {
    after: 'Case "a quiet week sends nothing"',
    tool: "hand_in",
    arguments: workflow('when = { value = "steps.issues.output", empty = false }'),
  },
];

test("a sentence becomes a tested workflow, which delivers on Monday", ({ chat: { page, api }, stack }) =>
  withTracker([{ title: "The printer is on fire" }], async (tracker) => {
    const calls = () => tracker.received.filter(({ body }) => body.includes('"tools/call"'));
    const workflows = async () => (await api<{ items: object[] }>("GET", "/workflows")).items;
    await stack.script(script);
    await api("POST", "/connectors", { name: "tracker", url: `${tracker.url}/mcp` });

    await send(page, SENTENCE);
    const card = page.getByRole("region", { name: "Builder" });
    await expect(card).toContainText("At what time on Monday?", { timeout: 30_000 });
    await field(page, "Your answer").fill("At nine, please");
    await button(page, "Answer").click();
    await card.getByRole("link", { name: "Review" }).click({ timeout: 60_000 });

    const part = (name: string) => page.getByRole("region", { name, exact: true });
    await expect(part("What it does")).toContainText(/Starts: At 09:00.*Monday.*Calls tracker\/list_issues/);
    await expect(part("Results")).toContainText(/new issues are summed up.*a quiet week sends nothing/s);
    await expect(part("Earlier drafts")).toContainText("Draft 1 of at most 5: 1 of 2 cases passed");
    await expect(part("All the rights that it gets")).toContainText("list_issues");
    await expect(part("All the rights that it gets")).not.toContainText("close_issue");
    expect([calls(), await workflows()]).toEqual([[], []]);

    await decide(part("Proposal").locator("div", { has: button(page, "Approve") }), "Approve");
    await expect(part("Proposal")).toContainText("You have approved it.");
    expect(await workflows()).toHaveLength(1);

    await page.goto("/inbox");
    await writeFile(join(stack.data, "edge/clock-offset"), String(WEEK_MS));
    await expect(row(page, "weekly-issues")).toContainText("The printer is on fire", { timeout: 30_000 });
    expect(calls()).toHaveLength(1);
  }));

test("a conversation is handed over, and its proposal is sent back and then declined", async ({
  chat: { page, api },
  stack,
}) => {
  await send(page, "say: Hello");
  await turnEnded(page);
  await stack.script(buildsGreeter("Do this each morning", "It says hello."));
  await chooseFromMenu(page, "this conversation", "Automate");
  await field(page, "What should it build?").fill("Do this each morning");
  await confirm(page, "Start");
  await page
    .getByRole("region", { name: "Builder" })
    .getByRole("link", { name: "Review" })
    .click({ timeout: 60_000 });
  const proposal = page.getByRole("region", { name: "Proposal" });
  await expect(proposal).toContainText("It says hello.");

  await stack.script(buildsGreeter("Say what it is for", "It greets you each morning."));
  await button(page, "Ask for changes").click();
  await field(page, "What should be different?").fill("Say what it is for");
  await confirm(page, "Send");
  await expect(proposal).toContainText("It greets you each morning.", { timeout: 60_000 });

  await button(page, "Decline").click();
  await confirm(page, "Decline");
  await expect(page.getByText("Cancelled. Nothing of it runs.")).toBeVisible();
  await expect(button(page, "Approve")).toBeHidden();
  expect(await api("GET", "/workflows")).toMatchObject({ items: [] });

  await button(page, "Remove this commission").click();
  await confirm(page, "Remove");
  await expect(page.getByText("Nothing built yet")).toBeVisible();
});
