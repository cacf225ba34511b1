// Goes from page to page as the app's own links do, and knows when a page has all that it asked for.
import type { Page } from "@playwright/test";

interface App {
  /** The router publishes itself for its developer tools. */
  __TSR_ROUTER__: {
    state: { status: string };
    history: { push: (address: string) => void };
    routesById: object;
    matchRoutes: (path: string, search: object) => { routeId: string }[];
  };
  unanswered: number;
}

/** Call it once for a page, before the others. */
export async function enter(page: Page) {
  await page.addInitScript(() => {
    const app = Object.assign(window, { unanswered: 0 });
    const send = fetch;
    window.fetch = async (...request) => {
      app.unanswered += 1;
      try {
        const response = await send(...request);
        await response.clone().arrayBuffer();
        return response;
      } finally {
        app.unanswered -= 1;
      }
    };
  });
  await page.goto("/");
  await settled(page);
}

export async function settled(page: Page) {
  await page.waitForFunction(async () => {
    const app = window as unknown as App;
    const waits = () =>
      app.unanswered > 0 ||
      app.__TSR_ROUTER__.state.status !== "idle" ||
      document.querySelector("[data-loading]") !== null;
    // An answer is drawn in one frame, and what that asks for in turn is sent by the next.
    for (let calm = 0; calm < 3; calm = waits() ? 0 : calm + 1) await new Promise(requestAnimationFrame);
    return true;
  });
}

export async function go(page: Page, address: string) {
  await page.evaluate((to) => (window as unknown as App).__TSR_ROUTER__.history.push(to), address);
  await settled(page);
}

/** The routes of the router that none of `addresses` belongs to. */
export function routesBesides(page: Page, addresses: string[]) {
  const paths = addresses.map((address) => address.replace(/[?#].*/, ""));
  return page.evaluate((paths) => {
    const router = (window as unknown as App).__TSR_ROUTER__;
    const met = paths.flatMap((path) => router.matchRoutes(path, {}).map(({ routeId }) => routeId));
    return Object.keys(router.routesById).filter((id) => !met.includes(id));
  }, paths);
}

/** Where the sidebar, and the tabs of the settings, the workshop or a room lead. Not the conversations. */
export function navigationOf(page: Page) {
  return page
    .locator('nav a:not([href^="/c/"])')
    .evaluateAll((links) => links.map((link) => link.getAttribute("href") ?? ""));
}

/** Opens the cards and the folded parts of forms inside the selector `within`. */
export async function unfold(page: Page, within: string) {
  const folded = ":is(main [aria-expanded=false]:not([aria-haspopup]), details:not([open]) > summary)";
  const count = await page.locator(`${within} ${folded}`).evaluateAll((controls: HTMLElement[]) => {
    for (const control of controls) control.click();
    return controls.length;
  });
  if (count > 0) await settled(page);
}
