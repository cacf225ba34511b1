import { useInfiniteQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";

import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { ConversationRow } from "./ConversationRow";
import { conversationsQuery } from "./queries";

export function ConversationList() {
  return (
    <section aria-label="Conversations">
      <div className="flex items-baseline justify-between px-2.5 pt-5 pb-1.5 text-xs font-medium text-muted">
        <h2>Conversations</h2>
        <Link
          to="/archive"
          className="-m-2 rounded-lg p-2 font-normal hover:text-ink aria-[current=page]:text-ink"
        >
          Archive
        </Link>
      </div>
      <Conversations archived={false}>
        <p className="px-2.5 text-sm/relaxed text-muted">
          None yet. Those you start are listed here, for you alone.
        </p>
      </Conversations>
    </section>
  );
}

/** `children` stand in for a list that is empty. */
export function Conversations({ archived, children }: { archived: boolean; children: ReactNode }) {
  const query = useInfiniteQuery(conversationsQuery(archived));
  return (
    <>
      <Loaded query={query}>
        {({ pages }) => {
          const conversations = pages.flatMap((page) => page.items);
          if (conversations.length === 0) return children;
          return (
            <ul className="flex flex-col gap-px">
              {conversations.map((conversation) => (
                <ConversationRow key={conversation.id} conversation={conversation} />
              ))}
            </ul>
          );
        }}
      </Loaded>
      {query.hasNextPage && (
        <Button
          tone="quiet"
          className="w-full"
          busy={query.isFetchingNextPage}
          onClick={() => void query.fetchNextPage()}
        >
          Show older
        </Button>
      )}
    </>
  );
}
