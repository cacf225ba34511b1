import { useEffect, useReducer, useState } from "react";

import { refresh } from "../api/cache";
import type { Event } from "../api/types";
import { followFrames } from "./feed";
import type { Opening } from "./pages";
import { advance, emptyTranscript, type Transcript, type Update } from "./transcript";

/** When a new conversation's title is looked for. The model writes it after the first turn has ended. */
const TITLE_LOOKS_MS = [1_500, 6_000, 30_000];

/** A stretch of the log without a gap, and how it looks. */
interface Stretch {
  events: Event[];
  transcript: Transcript;
}

type Growth = { older: Event[] } | { updates: Update[] };

function grow({ events, transcript }: Stretch, growth: Growth): Stretch {
  if ("updates" in growth) {
    const added = growth.updates.filter((it): it is Event => "seq" in it && it.seq > transcript.seq);
    return {
      events: added.length > 0 ? [...events, ...added] : events,
      transcript: advance(transcript, growth.updates),
    };
  }
  // A call may be on the older page and its result on this one, so all is read anew.
  const all = [...growth.older, ...events];
  const shown = new Map(transcript.entries.map((entry) => [entry.key, entry]));
  const entries = advance(emptyTranscript, all).entries.map((entry) => shown.get(entry.key) ?? entry);
  return { events: all, transcript: { ...transcript, entries } };
}

/**
 * The transcript from `opening` on, which grows by pages at either end, and is live once it reaches the log's end.
 * Give the component that calls it a new `key` for another opening.
 */
export function useTranscript(id: string, opening: Opening) {
  const [{ events, transcript }, extend] = useReducer(grow, opening, ({ events, after = 0 }) => ({
    events,
    transcript: advance({ ...emptyTranscript, seq: after }, events),
  }));
  const [liveAfter, setLiveAfter] = useState(opening.reachesEnd ? transcript.seq : undefined);
  const [lost, setLost] = useState(false);

  useEffect(() => {
    if (liveAfter === undefined) return;
    return followFrames(`/api/v1/conversations/${encodeURIComponent(id)}/socket`, liveAfter, {
      onUpdates(updates) {
        extend({ updates });
        setLost(false);
        const has = (type: Update["type"]) => updates.some((update) => update.type === type);
        // A turn may have begun and ended before the socket was there.
        const mayHaveEnded = has("turn_ended") || has("connected");
        if (has("user") || mayHaveEnded) void refresh("conversations");
        if (mayHaveEnded) void refresh("commissions");
        if (has("notice") || mayHaveEnded) void refresh("budgets");
        if (has("tool_result") || has("connected")) void refresh("files");
      },
      onLost() {
        setLost(true);
        // A socket never says why it failed. A request tells an ended session or a deleted conversation.
        void refresh("conversations");
      },
    });
  }, [id, liveAfter]);

  const first = events[0]?.seq ?? 1;
  const hasOneTurn = first === 1 && events.filter((event) => event.type === "turn_ended").length === 1;
  useEffect(() => {
    const looks = hasOneTurn ? TITLE_LOOKS_MS : [];
    const timers = looks.map((ms) => setTimeout(() => void refresh("conversations"), ms));
    return () => timers.forEach(clearTimeout);
  }, [hasOneTurn]);

  const live = liveAfter !== undefined;
  return {
    // What seems to run in the middle of the log has ended further on.
    transcript: live ? transcript : { ...transcript, running: false },
    first,
    live,
    lost,
    addOlder: (older: Event[]) => extend({ older }),
    addNewer: ({ events: updates, reachesEnd }: Opening) => {
      extend({ updates });
      if (reachesEnd) setLiveAfter(updates.at(-1)?.seq ?? transcript.seq);
    },
  };
}
