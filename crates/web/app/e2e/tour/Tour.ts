// Visits pages, and gathers what is wrong with them.
import { expect, type Page } from "@playwright/test";

import { eachDialog } from "./dialogs";
import { faultsOf, photograph, show, type Variant } from "./inspect";
import { go, navigationOf, settled, unfold } from "./walk";

/** Addresses that lead on at once, or else say why they cannot. */
export const DEAD_ENDS = [
  "/reset#spent",
  "/sso/callback",
  "/oauth/callback",
  "/open-preview",
  "/open-editor",
  "/nowhere",
];

interface Plan {
  variants: Variant[];
  /** The folder for screenshots. */
  album?: string;
  dialogs?: boolean;
  /** Addresses that do not match are passed through. */
  only?: RegExp;
}

export class Tour {
  /** Where each was first seen. One in the sidebar would otherwise be listed for every page. */
  private readonly found = new Map<string, string>();
  readonly visited = new Set<string>();
  private readonly dialogs = new Set<string>();
  private readonly ids: string[] = [];
  private readonly variants: Variant[];

  constructor(
    private readonly page: Page,
    private readonly plan: Plan,
  ) {
    this.variants = [...plan.variants];
  }

  get faults() {
    return [...this.found].map(([fault, place]) => `${place}: ${fault}`);
  }

  /** Visits `addresses`, and all that their sidebars and tabs lead to. */
  async walk(addresses: string[]) {
    const { page, plan } = this;
    const queue = new Set(addresses);
    for (const address of queue) {
      if (this.visited.has(address)) continue;
      this.visited.add(address);
      await go(page, address);
      for (const next of await navigationOf(page)) queue.add(next);
      if (plan.only?.test(address) === false) continue;

      // An error page would pass the other checks in the place of the page that was meant.
      const failures = page.getByRole("alert").or(page.getByText("There is nothing here"));
      const said = await failures.allInnerTexts();
      if (said.length > 0 !== DEAD_ENDS.includes(address))
        this.found.set(`${address} says [${said.join()}]`, address);
      // Ids and secrets would make another file name each time.
      const name = address
        .replace(/#.*|\?response_type.*/, "")
        .replace(/[\w-]{24,}/g, (id) => this.numberOf(id));
      await this.look(name);
      await this.openDialogs(address, name);
    }
  }

  /** Opens each view of the box beside a new conversation. */
  async openBox() {
    const { page } = this;
    await go(page, "/");
    await page.getByRole("button", { name: "Files", exact: true }).click();
    const views = page.getByRole("radiogroup", { name: "View" }).getByRole("radio");
    await expect(views.first()).toBeVisible();
    for (const [index, view] of (await views.all()).entries()) {
      await view.check();
      await settled(page);
      await this.look(`box ${index + 1}`);
      await this.openDialogs("/", "box");
    }
    await page.getByRole("button", { name: "Close panel" }).click();
  }

  /** Opens the sidebar as a phone has it, and a menu in it. */
  async openDrawer() {
    const { page } = this;
    await go(page, "/");
    await show(page, { width: "phone", theme: "light" });
    await page.getByRole("button", { name: "Open menu" }).click();
    await this.look("drawer", "[role=dialog]");
    await page
      .getByRole("dialog")
      .getByRole("button", { name: /^Actions for/ })
      .first()
      .click();
    await this.look("menu", "[role=menu]");
  }

  /** Checks what is on the screen now. */
  async look(name: string, within = "html") {
    const { page, plan } = this;
    await unfold(page, within);
    // Each look begins as the last one ended, which saves laying the page out again.
    for (const variant of this.variants.reverse()) {
      await show(page, variant);
      for (const fault of await faultsOf(page, within))
        if (!this.found.has(fault)) this.found.set(fault, `${name} (${variant.width}, ${variant.theme})`);
      if (plan.album) await photograph(page, plan.album, name, variant);
    }
  }

  private async openDialogs(address: string, name: string) {
    if (!this.plan.dialogs) return;
    await eachDialog(this.page, address, this.dialogs, (title) =>
      this.look(`dialog ${name} ${title.slice(0, 40)}`, "[role=dialog]"),
    );
  }

  private numberOf(id: string) {
    return String(this.ids.indexOf(id) + 1 || this.ids.push(id));
  }
}
