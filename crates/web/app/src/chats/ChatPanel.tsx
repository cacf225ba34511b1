import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { MessagesSquare } from "lucide-react";
import type { ReactNode } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api } from "../api/client";
import { LogFooter } from "../conversation/LogFooter";
import { LogScroller } from "../conversation/LogScroller";
import { MoreEvents } from "../conversation/MoreEvents";
import { useFollowScroll } from "../conversation/useFollowScroll";
import type { Typed } from "../secrets/Hold";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { ChatComposer } from "./ChatComposer";
import { HaltNote } from "./Halting";
import { AtWork, Message } from "./Message";
import { about, type RoomMessage, messagesBefore, openingQuery, pageOf, type Place } from "./queries";
import { useChat, useReadMark } from "./useChat";

interface ChatPanelProps extends Place {
  archived?: boolean;
  /** Stands after the last message, such as what the room's boxes are asking for. */
  children?: ReactNode;
}

/** Fills a column that is a flex container. */
export function ChatPanel(props: ChatPanelProps) {
  const { room, thread } = props;
  const query = useQuery(openingQuery({ room, thread }));
  return (
    <Loaded query={query}>
      {(opening) => <Opened key={`${room}/${thread}`} {...props} opening={opening} />}
    </Loaded>
  );
}

function Opened({ room, thread, archived, opening, children }: ChatPanelProps & { opening: RoomMessage[] }) {
  const place = { room, thread };
  const name = thread ? `${room}/${thread}` : room;
  const maySpeak = atLeast(useMe(), "member");
  const { messages, state, lost, addOlder } = useChat(place, opening);
  const { scroller, away, toEnd, growUpwards } = useFollowScroll(true);
  useReadMark(place, away ? undefined : messages.at(-1)?.seq);

  const first = messages[0]?.seq ?? 1;
  const work = state?.work ?? [];
  const say = (body: Typed) =>
    api.POST("/api/v1/rooms/{room}/messages", { ...about(place), body }).then(toEnd);
  const stop = () => api.POST("/api/v1/rooms/{room}/stop", about(place));

  return (
    <>
      <LogScroller ref={scroller}>
        <div
          role="log"
          aria-label="Chat"
          aria-busy={work.length > 0}
          className="mx-auto flex max-w-3xl flex-col gap-4 pt-4 pb-8"
        >
          {first > 1 && (
            <MoreEvents
              key={first}
              label="Show earlier messages"
              load={() => messagesBefore(place, first).then((older) => growUpwards(() => addOlder(older)))}
            />
          )}
          {messages.map((message) => (
            <Message key={message.seq} message={message} />
          ))}
          {first === 1 && messages.every(({ kind }) => kind === "notice") && (
            <Empty icon={MessagesSquare} title="Nothing has been said yet">
              {maySpeak
                ? "Type @ to call on an agent, or to tell someone."
                : "What people and agents say shows here."}
            </Empty>
          )}
          {work.map((one, index) => (
            <AtWork key={one.waiting ? index : one.agent} work={one} />
          ))}
          {children}
        </div>
      </LogScroller>
      <LogFooter lost={lost} away={away} onToEnd={toEnd}>
        <div className="mx-auto flex max-w-196 flex-col gap-2">
          {state?.halt && <HaltNote halt={state.halt} />}
          {state && state.place !== name ? (
            <Note tone="warning">
              This is now{" "}
              <Link to={pageOf(state.place)} className="font-medium underline">
                {state.place}
              </Link>
              .
            </Note>
          ) : maySpeak && !archived ? (
            <ChatComposer place={place} onSend={say} onStop={work.length > 0 ? stop : undefined} />
          ) : (
            <p className="text-center text-sm text-muted">
              {archived ? "This room is archived." : "As a viewer you can read here, and not write."}
            </p>
          )}
        </div>
      </LogFooter>
    </>
  );
}
