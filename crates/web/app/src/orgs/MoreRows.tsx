import type { UseInfiniteQueryResult } from "@tanstack/react-query";

import { Button } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";

/** Goes under a list that is in the order of names. */
export function MoreRows({ query }: { query: UseInfiniteQueryResult<unknown> }) {
  return (
    <>
      <FailureNote error={query.error} />
      {query.hasNextPage && (
        <Button
          className="self-center"
          busy={query.isFetchingNextPage}
          onClick={() => void query.fetchNextPage()}
        >
          Show more
        </Button>
      )}
    </>
  );
}
