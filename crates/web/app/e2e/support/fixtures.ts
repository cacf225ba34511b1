import {
  test as base,
  type BrowserContext,
  type BrowserContextOptions,
  expect,
  type Page,
} from "@playwright/test";

import { type BotApi, type Server, withBotApi, withSite, withTicketServer } from "./servers";
import { type Stack, withStack } from "./stack";
import { button, composer, field } from "./steps";

export const OPERATOR = { name: "ada", password: "correct horse battery" };

/** Calls the REST API as the operator, to set a scene or to check one. */
export type Api = <T>(method: string, path: string, data?: object) => Promise<T>;

interface Fixtures {
  /** Further arguments of `rowhouse up`, which a file sets with `test.use`. */
  upArgs: string[];
  /** Each test has its own. */
  stack: Stack;
  site: Server;
  tickets: Server;
  /** Every stack calls this, so that none can reach Telegram. */
  botApi: BotApi;
  /** Opens a browser with no cookies. A script error or a CSP violation in it fails the test. */
  visitor: (options?: BrowserContextOptions) => Promise<Page>;
  /** The operator, signed in and on no page yet. */
  session: { page: Page; api: Api };
  /** The same, on the first page. There is no model yet. */
  operator: { page: Page; api: Api };
  /** The same, with the scripted model connected. */
  chat: { page: Page; api: Api };
}

export const test = base.extend<Fixtures>({
  /* eslint-disable no-empty-pattern -- Playwright reads a fixture's needs from this pattern */
  botApi: ({}, use) => withBotApi(use),
  site: ({}, use) => withSite(use),
  tickets: ({}, use) => withTicketServer(use),
  /* eslint-enable no-empty-pattern */
  upArgs: [[], { option: true }],
  stack: ({ botApi, upArgs }, use) => withStack(botApi.url, upArgs, use),

  visitor: async ({ browser, stack }, use) => {
    const contexts: BrowserContext[] = [];
    const faults: string[] = [];
    await use(async (options) => {
      const context = await browser.newContext({ baseURL: stack.url, ...options });
      contexts.push(context);
      context.on("weberror", (error) => faults.push(String(error.error().stack)));
      context.on("console", (message) => {
        // Tests provoke refusals and lost connections, which Chromium logs as errors too.
        const provoked = /^(Failed to load resource|WebSocket connection to)/.test(message.text());
        if (message.type() === "error" && !provoked) faults.push(message.text());
      });
      return context.newPage();
    });
    await Promise.all(contexts.map((context) => context.close()));
    expect(faults).toEqual([]);
  },

  session: async ({ stack, visitor }, use) => {
    const page = await visitor();
    const headers = { Origin: stack.url, "X-CSRF-Token": "" };
    const api: Api = async <T>(method: string, path: string, data?: object) => {
      const response = await page.request.fetch(`/api/v1${path}`, { method, headers, data });
      const body = await response.text();
      expect(response.ok(), `${method} ${path}: ${body}`).toBe(true);
      return JSON.parse(body || "null") as T;
    };
    const token = new URL(stack.setupLink).hash.slice(1);
    const me = await api<{ csrf_token: string }>("POST", "/invites/accept", { token, ...OPERATOR });
    headers["X-CSRF-Token"] = me.csrf_token;
    await use({ page, api });
  },

  operator: async ({ session }, use) => {
    await session.page.goto("/");
    await use(session);
  },

  chat: async ({ stack: { model }, session }, use) => {
    const provider = {
      name: "scripted",
      api: "openai",
      url: model.openai_url,
      key: model.key,
      models: [model.name],
    };
    await session.api("POST", "/providers", provider);
    await session.page.goto("/");
    await use(session);
  },
});

/** A new member, signed in and on the first page of a browser of their own. */
export async function joinAs(name: string, api: Api, visitor: Fixtures["visitor"]) {
  const { url } = await api<{ url: string }>("POST", "/members", { name });
  const page = await visitor();
  await page.goto(url);
  await field(page, "Password").fill("another long password");
  await button(page, "Join").click();
  await expect(composer(page)).toBeVisible();
  return page;
}
