import createClient from "openapi-fetch";

import { cache, cachedMe, ME } from "./cache";
import { Failure } from "./failure";
import type { paths } from "./schema";
import { currentTeam, inTeam, rememberTeam, switchTeam, TEAM_HEADER } from "./team";

export const CSRF_HEADER = "X-CSRF-Token";

export function csrfToken() {
  return cachedMe()?.csrf_token ?? "";
}

/** The REST API. A call that does not succeed throws a `Failure`. */
export const api = createClient<paths>();

api.use({
  onRequest({ request }) {
    if (request.method !== "GET") request.headers.set(CSRF_HEADER, csrfToken());
    if (currentTeam() && !request.headers.has(TEAM_HEADER)) request.headers.set(TEAM_HEADER, currentTeam());
  },
  async onResponse({ response, schemaPath }) {
    // The team has been renamed or deleted, or was another member's.
    if (response.status === 404 && schemaPath === "/api/v1/me") {
      if (cachedMe()) switchTeam("");
      rememberTeam("");
      response = await fetch(schemaPath);
      if (response.ok) return response;
    }
    if (response.ok) return;
    // The session has ended. Asking who we are brings up the sign-in page.
    if (response.status === 401 && schemaPath !== "/api/v1/me" && cachedMe()) {
      void cache.invalidateQueries({ queryKey: ME });
    }
    throw Failure.fromReply(response.status, await response.text());
  },
  onError: () => Failure.unreachable(),
});

export async function bodyOf<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

interface Page<T> {
  items: T[];
  next_cursor?: string | null;
}

const PAGE_ITEMS = 200;

/** Every page of a list that is short enough to show whole. */
export async function allOf<T>(
  get: (query: { limit: number; cursor?: string }) => Promise<{ data?: Page<T> }>,
): Promise<T[]> {
  const items: T[] = [];
  let cursor: string | undefined;
  do {
    const page = await bodyOf(get({ limit: PAGE_ITEMS, cursor }));
    items.push(...page.items);
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
  return items;
}

export function openSocket(path: string, protocols?: string[]) {
  return new WebSocket(`${location.origin.replace(/^http/, "ws")}${inTeam(path)}`, protocols);
}
