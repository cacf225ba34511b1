import { expect } from "@playwright/test";

import { test } from "./support/fixtures";
import { approvalCards, button, confirm, decide, field, row, send, turnEnded } from "./support/steps";

test("a box that has read must ask before it writes, until that is exempt or its mark is cleared", async ({
  chat: { page, api },
  site,
}) => {
  await api("POST", "/egress/openings", { host: site.host });
  await api("PUT", "/secrets/SITE_KEY", { value: "the-value", hosts: [site.host], plain_http: true });
  const curl = `curl -sS --noproxy '' -H "Authorization: $SITE_KEY" ${site.url}/orders`;
  const posted = () => site.received.filter(({ method }) => method === "POST").map(({ body }) => body);
  const card = approvalCards(page);

  await test.step("the card names what was read and shows what would be sent", async () => {
    await send(page, `run: ${curl}; ${curl} -d 'order=<b>1'; ${curl} -d order=2`);
    await expect(card).toContainText("The Guardian holds this, as the box has read 127.0.0.1.");
    await expect(card.getByRole("definition").last()).toHaveText("order=<b>1");
    await button(page, "Ask a second model").click();
    await expect(card.getByRole("status")).toContainText(/It is unclear\..*The opinion of the model/);
    expect(posted()).toEqual([]);
    await decide(card, "For an hour");
    await turnEnded(page);
    expect(posted()).toEqual(["order=<b>1", "order=2"]);
  });

  await test.step("the hour is an exemption, which can be removed", async () => {
    await page.goto("/settings/guardian");
    await expect(row(page, "SITE_KEY")).toContainText("to 127.0.0.1");
    await button(page, "Remove the exemption for SITE_KEY").click();
    await confirm(page, "Remove");
    await button(page, "New exemption").click();
    await field(page, "Kind").selectOption("connector");
    await field(page, "Which").selectOption("Every connector");
    await confirm(page, "Exempt");
    await expect(row(page, "Every connector")).toContainText("all your boxes");
    await expect(row(page, "SITE_KEY")).toBeHidden();
  });

  await test.step("a reviewer is chosen, and the mark is cleared", async () => {
    await field(page, "Reviewer").selectOption({ index: 1 });
    await expect
      .poll(async () => (await api<{ model: unknown }>("GET", "/guardian/reviewer")).model)
      .not.toBeNull();
    await expect(row(page, "Your box with assistant")).toContainText("Has read 127.0.0.1");
    await button(page, "Clear").click();
    await confirm(page, "Clear the mark");
    await expect(page.getByText("No box is marked")).toBeVisible();
  });
});
