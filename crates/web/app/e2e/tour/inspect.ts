// What is checked of whatever is on the screen: axe's rules, and that nothing is wider than its place.
import { join } from "node:path";

import type { Page } from "@playwright/test";
import axe from "axe-core";

const widths = { phone: { width: 390, height: 844 }, desk: { width: 1280, height: 800 } };

export interface Variant {
  width: keyof typeof widths;
  theme: "light" | "dark";
}

/** A layout depends on the width and a colour on the theme, so these two show all of each. */
export const TWO_VARIANTS: Variant[] = [
  { width: "phone", theme: "dark" },
  { width: "desk", theme: "light" },
];

export const ALL_VARIANTS: Variant[] = [
  { width: "phone", theme: "light" },
  { width: "desk", theme: "dark" },
  ...TWO_VARIANTS,
];

export async function show(page: Page, { width, theme }: Variant) {
  await page.setViewportSize(widths[width]);
  // A colour that is fading in would be judged as it is halfway.
  await page.emulateMedia({ colorScheme: theme, reducedMotion: "reduce" });
}

/** Each as a line that names the rule and the element. `within` is a selector. */
export async function faultsOf(page: Page, within = "html") {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const faults = [...(await page.evaluate(breaches, within)), ...(await page.evaluate(overflows, within))];
  return faults.map((fault) => fault.replace(/ id="[^"]*"/g, ""));
}

/** Axe's default rules, which are WCAG 2.1 A and AA and its best practices, and WCAG 2.2's size of targets. */
async function breaches(within: string) {
  const { violations } = await (window as unknown as { axe: typeof axe }).axe.run(within, {
    rules: { "target-size": { enabled: true } },
    resultTypes: ["violations"],
    selectors: false,
    preload: false,
  });
  return violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, any }) => `${id}: ${html.slice(0, 160)} ${any[0]?.message ?? ""}`),
  );
}

function overflows(within: string) {
  const all = [...document.querySelectorAll<HTMLElement>(`${within}, ${within} *`)];
  return all
    .filter((element) => {
      // What only a screen reader gets is one pixel wide.
      if (element.clientWidth <= 1 || element.scrollWidth <= element.clientWidth + 1) return false;
      // A column that scrolls down is computed to scroll sideways too, so only its class tells what was meant.
      if (element.matches("input, select, textarea, .overflow-x-auto, .overflow-auto, .xterm *"))
        return false;
      const { overflowX, textOverflow, borderRightWidth } = getComputedStyle(element);
      if (textOverflow === "ellipsis") return false;
      return element.matches("html") || overflowX !== "visible" || borderRightWidth !== "0px";
    })
    .map((element) => `overflow: ${(element.cloneNode() as Element).outerHTML.slice(0, 160)}`);
}

const TALLEST = 2_400;

/** The app scrolls inside the window, so the window grows to take in what is below the fold. */
export async function photograph(page: Page, folder: string, name: string, variant: Variant) {
  const { width, height } = widths[variant.width];
  const below = await page.evaluate(() => {
    const dialog = [...document.querySelectorAll("[role=dialog]")].at(-1)?.parentElement;
    const scrollers = dialog ? [dialog] : [...document.querySelectorAll("html, main .overflow-y-auto")];
    return Math.max(...scrollers.map(({ scrollHeight, clientHeight }) => scrollHeight - clientHeight));
  });
  if (below > 0) await page.setViewportSize({ width, height: Math.min(height + below, TALLEST) });
  const file = `${name.replace(/[^a-z0-9]+/gi, "-").replace(/^-/, "") || "home"}.png`;
  await page.screenshot({ path: join(folder, `${variant.width}-${variant.theme}`, file) });
  if (below > 0) await page.setViewportSize({ width, height });
}
