import { ArrowDown, LoaderCircle } from "lucide-react";
import type { ReactNode } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api } from "../api/client";
import type { Conversation } from "../api/types";
import { BudgetNote } from "../budgets/BudgetNote";
import { IconButton } from "../ui/Button";
import { Composer } from "./Composer";
import { Entries } from "./Entries";
import { NoModelNote } from "./NoModelNote";
import { about, sendMessage } from "./queries";
import { useFollowScroll } from "./useFollowScroll";
import { useTranscript } from "./useTranscript";

interface ConversationViewProps {
  conversation: Conversation;
  /** The cards of what its agent is asking for. */
  approvals: ReactNode;
}

export function ConversationView({ conversation: { id, agent }, approvals }: ConversationViewProps) {
  const me = useMe();
  const { transcript, lost } = useTranscript(id);
  const { scroller, away, toEnd } = useFollowScroll();
  const stop = () => api.POST("/api/v1/conversations/{conversation}/cancel", about(id));

  return (
    <>
      <div
        ref={scroller}
        className="relative min-h-0 grow overflow-y-auto mask-y-from-[calc(100%-0.75rem)] px-4 [overflow-anchor:none] sm:px-6"
      >
        <div
          role="log"
          aria-label="Conversation"
          aria-busy={transcript.running}
          className="mx-auto flex max-w-3xl flex-col gap-2 pt-2 pb-8"
        >
          <Entries transcript={transcript} />
          {approvals}
        </div>
      </div>
      <div className="relative px-3 pb-[max(0.75rem,env(safe-area-inset-bottom))] sm:px-4 sm:pb-5">
        <div className="absolute bottom-full left-1/2 mb-3 flex -translate-x-1/2 gap-2 *:rounded-full *:border *:bg-raised *:shadow-soft">
          {lost && (
            <p role="status" className="flex items-center gap-2 px-3 py-1.5 text-sm text-muted">
              <LoaderCircle className="animate-spin" />
              Reconnecting…
            </p>
          )}
          {away && (
            <span className="flex overflow-hidden">
              <IconButton icon={ArrowDown} label="Go to the latest" onClick={toEnd} />
            </span>
          )}
        </div>
        {atLeast(me, "member") && (
          <div className="mx-auto flex max-w-196 flex-col gap-2">
            <NoModelNote />
            <BudgetNote />
            <Composer
              place={id}
              agent={agent}
              placeholder={transcript.running ? `Steer ${agent} while it works` : `Message ${agent}`}
              onSend={(text, attachments) => sendMessage(id, text, attachments).then(toEnd)}
              onStop={transcript.running ? stop : undefined}
            />
          </div>
        )}
      </div>
    </>
  );
}
