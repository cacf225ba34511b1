// Finds a page's dialogs by pressing each of its buttons and menu items, while nothing can be changed.
import { expect, type Locator, type Page } from "@playwright/test";

import { show, type Variant } from "./inspect";
import { go, settled } from "./walk";

const BUTTONS = "main button:visible:enabled:not([type=submit], [aria-expanded]:not([aria-haspopup]))";

/** These open the system's own dialogs, use the clipboard, or leave the page. */
const LEFT_ALONE =
  /^(Sign out|Copy|Attach|Upload|Choose|Download|Export|Turn on notifications|Close|Full screen|Open menu|Files$|Terminal$|Screen$|Previews$)/;

/** A phone hides some buttons. */
const DESK: Variant = { width: "desk", theme: "light" };

const nameOf = (control: Locator) =>
  control.evaluate((element) => element.ariaLabel ?? element.textContent.trim());

/** Calls `look` for each dialog whose title is not among `seen`. */
export async function eachDialog(
  page: Page,
  address: string,
  seen: Set<string>,
  look: (title: string) => Promise<void>,
) {
  const dialog = page.getByRole("dialog");
  const items = page.getByRole("menuitem");

  async function press(control: Locator) {
    await control.click();
    await expect(page.getByRole("menu")).toBeHidden();
    await settled(page);
    if (await dialog.isVisible()) {
      const title = await dialog.getByRole("heading").first().innerText();
      if (!seen.has(title)) await look(title).then(() => show(page, DESK));
      seen.add(title);
      await page.keyboard.press("Escape");
      await expect(dialog).toBeHidden();
      await expect.soft(page.locator("main :focus"), `the focus after “${title}”`).toHaveCount(1);
    }
    if (!page.url().endsWith(address)) await go(page, address);
  }

  await show(page, DESK);
  await page.route("**/api/**", (route) =>
    route.request().method() === "GET" ? route.continue() : route.abort(),
  );
  const pressed = new Set<string>();
  for (let index = 0; index < (await page.locator(BUTTONS).count()); index++) {
    const button = page.locator(BUTTONS).nth(index);
    const name = await nameOf(button);
    if (LEFT_ALONE.test(name) || pressed.has(name)) continue;
    pressed.add(name);
    if ((await button.getAttribute("aria-haspopup")) !== "menu") {
      if (await button.isEnabled()) await press(button);
      continue;
    }
    await button.click();
    await expect(items.first()).toBeVisible();
    const actions = (await items.allInnerTexts()).filter(
      (text) => !LEFT_ALONE.test(text) && !pressed.has(text),
    );
    await page.keyboard.press("Escape");
    for (const action of actions) {
      pressed.add(action);
      await expect(items).toHaveCount(0);
      await button.click();
      await press(items.getByText(action, { exact: true }));
    }
  }
  await page.unrouteAll({ behavior: "wait" });
}
