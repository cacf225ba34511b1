import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { Search, SearchX } from "lucide-react";

import { api, bodyOf } from "../api/client";
import type { ConversationMatch } from "../api/types";
import { titleOf } from "../conversation/queries";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { facts, formatAgo } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { SearchField } from "../ui/SearchField";
import { Sheet } from "../shell/Sheet";

const PAGE_MATCHES = 20;

/** The words are in the address, so that going back from a match returns to the matches. */
export function SearchPage() {
  const { q = "" } = useSearch({ strict: false });
  const navigate = useNavigate();
  return (
    <Sheet title="Search">
      <div className="flex">
        <SearchField
          label="Search your conversations"
          defaultValue={q}
          autoFocus
          onSearch={(q) => void navigate({ to: "/search", search: q ? { q } : {}, replace: true })}
        />
      </div>
      {q ? (
        <Matches q={q} />
      ) : (
        <Empty icon={Search} title="Find what was said">
          Type a few words from one of your messages, a reply or a title.
        </Empty>
      )}
    </Sheet>
  );
}

function Matches({ q }: { q: string }) {
  const query = useInfiniteQuery({
    queryKey: ["search", q],
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(
        api.GET("/api/v1/conversations/search", { params: { query: { q, cursor, limit: PAGE_MATCHES } } }),
      ),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    placeholderData: keepPreviousData,
    staleTime: 0,
  });
  return (
    <Loaded query={query} label="Searching…">
      {({ pages }) => {
        const matches = pages.flatMap((page) => page.items);
        if (matches.length === 0) {
          return (
            <Empty icon={SearchX} title="Nothing was found">
              All of the words must be in one message. Try fewer, or others.
            </Empty>
          );
        }
        return (
          <>
            <ul aria-label="Matches" className="-mx-3 flex flex-col gap-1">
              {matches.map((match, index) => (
                <Match key={index} match={match} />
              ))}
            </ul>
            {query.hasNextPage && (
              <Button tone="quiet" busy={query.isFetchingNextPage} onClick={() => void query.fetchNextPage()}>
                Show more
              </Button>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function Match({ match: { conversation, found_in, seq, at, snippet } }: { match: ConversationMatch }) {
  const marked = snippet.map(({ text, is_match }, index) =>
    is_match ? (
      <mark key={index} className="rounded-sm bg-accent-wash font-medium text-ink">
        {text}
      </mark>
    ) : (
      text
    ),
  );
  const who = { title: false as const, user: "You", assistant: conversation.agent }[found_in];
  return (
    <li>
      <Link
        to="/c/$conversation"
        params={{ conversation: conversation.id }}
        search={seq === null ? {} : { at: `${seq}` }}
        className="flex flex-col gap-1 rounded-xl px-3 py-2.5 hover:bg-wash"
      >
        <span className="truncate text-sm font-medium">{seq === null ? marked : titleOf(conversation)}</span>
        {seq !== null && <span className="text-sm/relaxed wrap-anywhere text-muted">{marked}</span>}
        <span className="text-xs text-muted">
          {facts(
            who,
            formatAgo(at),
            conversation.branched_at !== null && "Branch",
            conversation.archived && "Archived",
          )}
        </span>
      </Link>
    </li>
  );
}
