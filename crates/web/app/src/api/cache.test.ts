import { QueryObserver } from "@tanstack/react-query";
import { expect, test } from "vitest";

import { cache, refresh } from "./cache";

test("a change during the first fetch is not missed", async () => {
  let stored = "old";
  const queryFn = () => Promise.resolve(stored);
  const observer = new QueryObserver(cache, { queryKey: ["things"], queryFn });
  const stop = observer.subscribe(() => undefined);
  stored = "new";
  await refresh("things");
  expect(observer.getCurrentResult().data).toBe("new");
  stop();
});
