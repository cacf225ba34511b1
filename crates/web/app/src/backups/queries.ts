import { queryOptions } from "@tanstack/react-query";

import { api, bodyOf } from "../api/client";
import type { BackupStatus } from "../api/types";

/** A scheduled backup fails while nobody is looking at its page. */
const STATUS_MS = 5 * 60_000;

export const statusQuery = queryOptions({
  queryKey: ["backups", "status"],
  queryFn: () => bodyOf(api.GET("/api/v1/backups/status")),
  refetchInterval: STATUS_MS,
});

export const awaitsConfirmation = ({ recovery_key: key }: BackupStatus) =>
  key === "new" || key === "unconfirmed";
