import type { InfiniteData, UseInfiniteQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { Rows } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { MoreRows } from "../ui/MoreRows";

/** The options of an infinite query over one of the API's lists. */
export const byCursor = {
  initialPageParam: undefined as string | undefined,
  getNextPageParam: (page: { next_cursor: string | null }) => page.next_cursor,
  staleTime: 0,
};

interface PagedRowsProps<T> {
  query: UseInfiniteQueryResult<InfiniteData<{ items: T[] }>>;
  empty: ReactNode;
  more?: string;
  children: (item: T) => ReactNode;
}

/** A list that is too long to fetch whole. */
export function PagedRows<T>({ query, empty, more = "Show older", children }: PagedRowsProps<T>) {
  return (
    <Loaded query={query}>
      {({ pages }) => (
        <>
          <Rows empty={empty}>{pages.flatMap(({ items }) => items).map(children)}</Rows>
          <MoreRows query={query} label={more} />
        </>
      )}
    </Loaded>
  );
}
