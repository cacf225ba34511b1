import { useQuery } from "@tanstack/react-query";
import { useNavigate, useSearch } from "@tanstack/react-router";
import type { ReactNode } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api } from "../api/client";
import type { Conversation } from "../api/types";
import { BudgetNote } from "../budgets/BudgetNote";
import { Handovers } from "../builder/Handovers";
import { Placed } from "../history/Placed";
import { Loaded } from "../ui/Loaded";
import { Composer } from "./Composer";
import { Entries } from "./Entries";
import { LogFooter } from "./LogFooter";
import { LogScroller } from "./LogScroller";
import { MoreEvents } from "./MoreEvents";
import { NoModelNote } from "./NoModelNote";
import { eventsAfter, eventsBefore, type Opening, openingQuery } from "./pages";
import { about, sendMessage } from "./queries";
import { useFollowScroll } from "./useFollowScroll";
import { useTranscript } from "./useTranscript";

interface ConversationViewProps {
  conversation: Conversation;
  /** The folder of its project. */
  directory: string | undefined;
  /** The cards of what its agent is asking for. */
  approvals: ReactNode;
}

/** Opens at the newest events, or at the one that the address names. */
export function ConversationView(props: ConversationViewProps) {
  const { at: asked = "" } = useSearch({ strict: false });
  const at = /^\d{1,15}$/.test(asked) ? Number(asked) : undefined;
  const query = useQuery(openingQuery(props.conversation.id, at));
  return (
    <Loaded query={query}>{(opening) => <Opened key={at} {...props} opening={opening} at={at} />}</Loaded>
  );
}

function Opened({
  conversation,
  directory,
  approvals,
  opening,
  at,
}: ConversationViewProps & { opening: Opening; at?: number }) {
  const { id, agent } = conversation;
  const me = useMe();
  const navigate = useNavigate();
  const { transcript, first, live, lost, addOlder, addNewer } = useTranscript(id, opening);
  const { scroller, away, growUpwards, reveal, ...scroll } = useFollowScroll(live);
  const toEnd = () =>
    live
      ? scroll.toEnd()
      : void navigate({ to: "/c/$conversation", params: { conversation: id }, replace: true });
  const stop = () => api.POST("/api/v1/conversations/{conversation}/cancel", about(id));

  return (
    <>
      <LogScroller ref={scroller}>
        <div
          role="log"
          aria-label="Conversation"
          aria-busy={transcript.running}
          className="mx-auto flex max-w-3xl flex-col gap-2 pt-2 pb-8"
        >
          {first > 1 && (
            <MoreEvents
              key={`before ${first}`}
              label="Show earlier messages"
              load={() => eventsBefore(id, first).then((older) => growUpwards(() => addOlder(older)))}
            />
          )}
          <Entries
            transcript={transcript}
            place={(entry, view) => (
              <Placed
                conversation={conversation}
                entry={entry}
                reveal={entry.key === `${at}` ? reveal : undefined}
              >
                {view}
              </Placed>
            )}
          />
          {!live && (
            <MoreEvents
              key={`after ${transcript.seq}`}
              label="Show later messages"
              load={() => eventsAfter(id, transcript.seq).then(addNewer)}
            />
          )}
          {live && <Handovers conversation={id} />}
          {approvals}
        </div>
      </LogScroller>
      <LogFooter lost={lost} away={away} onToEnd={toEnd}>
        {conversation.scratch && (
          <p className="py-3 text-center text-sm text-muted">
            This conversation is the Workshop’s, in a box apart from yours. Here you can only read it.
          </p>
        )}
        {!conversation.scratch && atLeast(me, "member") && (
          <div className="mx-auto flex max-w-196 flex-col gap-2">
            <NoModelNote />
            <BudgetNote />
            <Composer
              place={id}
              agent={agent}
              directory={directory}
              placeholder={transcript.running ? `Steer ${agent} while it works` : `Message ${agent}`}
              onSend={(typed, attachments) => sendMessage(id, typed, attachments).then(toEnd)}
              onStop={transcript.running ? stop : undefined}
            />
          </div>
        )}
      </LogFooter>
    </>
  );
}
