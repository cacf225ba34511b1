import { Link } from "@tanstack/react-router";
import { GitBranch } from "lucide-react";
import type { ReactNode } from "react";

import type { Conversation } from "../api/types";
import type { Entry } from "../conversation/transcript";
import { MessageActions } from "./MessageActions";

interface PlacedProps {
  conversation: Conversation;
  entry: Entry;
  /** Set for the entry that a link led to. */
  reveal?: (element: HTMLElement | null) => void;
  children: ReactNode;
}

/** An entry with what its place in the conversation adds: where a branch begins, and ways to begin one. */
export function Placed({
  conversation: { id, branched_at, branched_from, scratch },
  entry,
  reveal,
  children,
}: PlacedProps) {
  if (entry.type !== "user" && !reveal) return children;
  return (
    <>
      {entry.key === `${branched_at}` && (
        <p className="mt-3 flex items-center gap-2 text-xs text-muted before:grow before:border-t after:grow after:border-t">
          <GitBranch />
          This branch begins here.
          {branched_from && (
            <Link
              to="/c/$conversation"
              params={{ conversation: branched_from }}
              search={{ at: entry.key }}
              className="underline hover:text-ink"
            >
              See the original
            </Link>
          )}
        </p>
      )}
      <div
        ref={reveal}
        aria-current={reveal && "location"}
        className="group -mx-3 flex scroll-mt-16 flex-col rounded-xl px-3 aria-[current]:bg-accent-wash aria-[current]:py-2"
      >
        {children}
        {entry.type === "user" && !scratch && (
          <MessageActions conversation={id} seq={entry.seq} text={entry.text} />
        )}
      </div>
    </>
  );
}
