import { join } from "node:path";

import { expect, type Page } from "@playwright/test";

import { joinAs, test } from "./support/fixtures";
import { button, transcript } from "./support/steps";
import { converse, repairReport } from "./tour/conversations";
import { ALL_VARIANTS, faultsOf, show, TWO_VARIANTS } from "./tour/inspect";
import { furnish } from "./tour/scene";
import { DEAD_ENDS, Tour } from "./tour/Tour";
import { enter, go, routesBesides } from "./tour/walk";

/** Those that need no id, and that no sidebar or tab leads to. */
const UNLINKED = ["/setup", "/setup/internet", "/setup/recovery", "/device", "/settings", ...DEAD_ENDS];

/** `npm run tour` sets it to the folder for its screenshots. */
const ALBUM = process.env.TOUR;

test.describe.configure({ timeout: ALBUM ? 3_600_000 : 1_800_000 });

function tourOf(page: Page, name: string) {
  if (!ALBUM) return new Tour(page, { variants: TWO_VARIANTS });
  const only = new RegExp(process.env.TOUR_ONLY ?? "");
  const variants = process.env.TOUR_QUICK ? TWO_VARIANTS : ALL_VARIANTS;
  return new Tour(page, {
    variants,
    album: join(ALBUM, name),
    dialogs: name === "operator",
    only,
  });
}

test("every page passes axe and fits its width, on a phone and a desk, light and dark", async ({
  chat: { page, api },
  stack,
  site,
  tickets,
  visitor,
}) => {
  // While the app is open, a request for approval waits for its answer.
  await page.goto("about:blank");
  const addresses = await furnish(api, stack, site, tickets);
  const tour = tourOf(page, "operator");
  await enter(page);

  await test.step("the checks find what is planted", async () => {
    const planted = await page.evaluateHandle(() => {
      const faint = Object.assign(document.createElement("p"), { textContent: "Faint and wide" });
      Object.assign(faint.style, { color: "#eee", width: "200vw" });
      return document.body.insertBefore(faint, document.body.firstChild);
    });
    expect((await faultsOf(page)).join("\n")).toMatch(/^color-contrast: <p[^]*^overflow: <html/m);
    await planted.evaluate((faint) => faint.remove());
    expect(await routesBesides(page, ["/"])).toContain("/join");
  });

  await test.step("the keyboard gets past the sidebar", async () => {
    await go(page, "/approvals");
    await page.getByRole("link", { name: "Skip to the page" }).press("Enter");
    await expect(page.getByRole("main")).toBeFocused();
  });

  await tour.walk(["/", ...addresses, ...UNLINKED]);
  await tour.openBox();
  await tour.openDrawer();
  expect.soft(await routesBesides(page, [...tour.visited])).toEqual([]);
  expect.soft(tour.faults).toEqual([]);

  const stranger = await visitor();
  const door = tourOf(stranger, "stranger");
  await enter(stranger);
  await expect(button(stranger, "Sign in")).toBeVisible();
  await door.look("sign-in");
  expect(door.faults).toEqual([]);
});

if (ALBUM) {
  for (const role of ["viewer", "member", "admin"]) {
    test(`so does what a new ${role} sees of an empty server`, async ({ operator: { api }, visitor }) => {
      const page = await joinAs("bob", api, visitor);
      await api("PATCH", "/members/bob", { role });
      const tour = tourOf(page, role);
      await enter(page);
      await tour.walk(["/"]);
      expect(tour.faults).toEqual([]);
    });
  }

  test("the README's picture is taken", async ({ chat: { page, api }, stack }) => {
    for (const title of ["Compare electricity tariffs", "Sort the holiday photos", "Plan the Lisbon trip"])
      await converse(api, title, title);
    const { key } = await api<{ key: string }>("POST", "/recovery-key/handover");
    await api("POST", "/recovery-key/confirmation", { ending: key.slice(-8) });
    const conversation = await repairReport(api, stack);
    await show(page, { width: "desk", theme: "light" });
    await enter(page);
    await button(page, "Files").click();
    await go(page, `/c/${conversation}`);
    await transcript(page)
      .getByRole("button", { name: /^Edit report/ })
      .click();
    await expect(button(page, "Open sales.csv")).toBeVisible();
    await page.mouse.move(0, 0);
    await page.screenshot({ path: join(ALBUM, "screenshot.png") });
  });
}
