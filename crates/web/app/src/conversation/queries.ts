import { infiniteQueryOptions, queryOptions } from "@tanstack/react-query";

import { api, bodyOf } from "../api/client";
import type { Conversation } from "../api/types";
import type { Typed } from "../secrets/Hold";

/** How often the list is asked whether a turn in another conversation has ended. */
const RUNNING_POLL_MS = 5_000;

export function conversationsQuery(archived: boolean) {
  return infiniteQueryOptions({
    queryKey: ["conversations", { archived }],
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(api.GET("/api/v1/conversations", { params: { query: { archived, cursor } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    refetchInterval: ({ state }) =>
      state.data?.pages.some((page) => page.items.some((item) => item.running)) ? RUNNING_POLL_MS : false,
  });
}

/** The parameters of a call about one conversation. */
export function about(conversation: string) {
  return { params: { path: { conversation } } };
}

export function conversationQuery(id: string) {
  return queryOptions({
    queryKey: ["conversations", id],
    queryFn: () => bodyOf(api.GET("/api/v1/conversations/{conversation}", about(id))),
  });
}

export async function sendMessage(id: string, typed: Typed, attachments: string[]) {
  await api.POST("/api/v1/conversations/{conversation}/messages", {
    ...about(id),
    body: { ...typed, attachments },
  });
}

export function titleOf(conversation: Conversation) {
  return conversation.title || "Untitled";
}
