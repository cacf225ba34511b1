import type { UseInfiniteQueryResult } from "@tanstack/react-query";

import { Button } from "./Button";
import { FailureNote } from "./FailureNote";

interface MoreRowsProps {
  query: UseInfiniteQueryResult<unknown>;
  label?: string;
}

/** Goes under a list that is fetched a page at a time. */
export function MoreRows({ query, label = "Show more" }: MoreRowsProps) {
  return (
    <>
      <FailureNote error={query.error} />
      {query.hasNextPage && (
        <Button
          className="self-center"
          busy={query.isFetchingNextPage}
          onClick={() => void query.fetchNextPage()}
        >
          {label}
        </Button>
      )}
    </>
  );
}
