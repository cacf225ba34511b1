import { useQuery } from "@tanstack/react-query";

import { Count } from "../ui/Count";
import { unreadQuery } from "./queries";

/** The unread messages of a thread, of a room with its threads, or with no props of all rooms. */
export function Unread({ room, thread }: { room?: string; thread?: string }) {
  const count = (useQuery(unreadQuery).data ?? [])
    .filter((chat) => (!room || chat.room === room) && (!thread || chat.thread === thread))
    .reduce((sum, chat) => sum + chat.unread, 0);
  return <Count of={count} what="unread" />;
}
