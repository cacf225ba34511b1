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
  await Promise.all(subjects.map((subject) => cache.invalidateQueries({ queryKey: [subject] })));
}
