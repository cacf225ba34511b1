import { QueryClient } from "@tanstack/react-query";

import { Failure } from "./failure";
import type { Me } from "./types";

const RETRIES = 2;
const FRESH_MS = 5_000;

export const cache = new QueryClient({
  defaultOptions: {
    // A server on this machine or LAN answers even when the browser believes that it is offline.
    mutations: { networkMode: "always" },
    queries: {
      networkMode: "always",
      staleTime: FRESH_MS,
      retry: (failures, error) => failures < RETRIES && Failure.from(error).status === 0,
    },
  },
});

export const ME = ["me"];

export function cachedMe() {
  return cache.getQueryData<Me | null>(ME);
}

/** Fetches again whatever is cached under these subjects, such as `"members"`. */
export async function refresh(...subjects: string[]) {
  await Promise.all(subjects.map(fetchAgain));
}

/** A first fetch that is under way is joined and not restarted, though its answer may be from before the change. */
async function fetchAgain(subject: string) {
  const queryKey = [subject];
  const firstFetches = cache.isFetching({ queryKey, predicate: ({ state }) => state.data === undefined });
  await cache.invalidateQueries({ queryKey });
  if (firstFetches > 0) await cache.invalidateQueries({ queryKey });
}
