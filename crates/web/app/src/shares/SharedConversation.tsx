import { MessageSquare } from "lucide-react";
import { useEffect, useReducer, useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { ShareContext } from "../attachments/files";
import { Entries } from "../conversation/Entries";
import { followFrames } from "../conversation/feed";
import { LogFooter } from "../conversation/LogFooter";
import { MoreEvents } from "../conversation/MoreEvents";
import { advance, emptyTranscript } from "../conversation/transcript";
import { useFollowScroll } from "../conversation/useFollowScroll";
import { Empty } from "../ui/Empty";
import type { SharedView } from "./queries";

const PAGE_EVENTS = 200;

/** Where the next page starts, or once there is none, the `seq` that has been reached. */
type Place = { cursor: string } | { end: number };

/** From its start, a page at a time, and then as it happens if the share is live. */
export function SharedConversation({ view: { id, member, live } }: { view: SharedView }) {
  const [transcript, extend] = useReducer(advance, emptyTranscript);
  const [place, setPlace] = useState<Place>({ cursor: "0" });
  const [lost, setLost] = useState(false);
  const after = live && "end" in place ? place.end : undefined;
  const { scroller, away, toEnd } = useFollowScroll(after !== undefined);

  async function load(cursor: string) {
    const params = { path: { share: id }, query: { cursor, limit: PAGE_EVENTS } };
    const { items, next_cursor } = await bodyOf(api.GET("/api/v1/shared/{share}/events", { params }));
    extend(items);
    setPlace(next_cursor === null ? { end: items.at(-1)?.seq ?? Number(cursor) } : { cursor: next_cursor });
  }

  useEffect(() => {
    if (after === undefined) return;
    return followFrames(`/api/v1/shared/${id}/socket`, after, {
      onUpdates(updates) {
        extend(updates);
        setLost(false);
      },
      onLost() {
        setLost(true);
        // A socket never says why it ended.
        void refresh("shared");
      },
    });
  }, [id, after]);

  const running = after !== undefined && transcript.running;
  return (
    <ShareContext value={id}>
      <div ref={scroller} className="min-h-0 grow overflow-y-auto px-4 sm:px-6">
        <div
          role="log"
          aria-label="Conversation"
          aria-busy={running}
          className="mx-auto flex max-w-3xl flex-col gap-2 pt-4 pb-8"
        >
          <Entries transcript={{ ...transcript, running }} author={member} place={(_, view) => view} />
          {"cursor" in place ? (
            <MoreEvents key={place.cursor} label="Show more" load={() => load(place.cursor)} />
          ) : (
            transcript.entries.length === 0 && (
              <Empty icon={MessageSquare} title="No messages">
                {live ? "They show here as they come." : `Ask ${member} to share it again once it has some.`}
              </Empty>
            )
          )}
        </div>
      </div>
      <LogFooter lost={lost} away={live && away} onToEnd={toEnd}>
        <p className="pt-2 text-center text-xs text-muted">
          Written by {member} and an AI agent, which can be wrong. Take care with its links and files.
        </p>
      </LogFooter>
    </ShareContext>
  );
}
