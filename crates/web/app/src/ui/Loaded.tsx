import { LoaderCircle } from "lucide-react";
import type { ReactNode } from "react";

import { FailureNote } from "./FailureNote";

export function Loading({ label = "Loading…" }: { label?: string }) {
  // It stays unseen for a moment, so that a quick answer makes no flash.
  return (
    <p
      role="status"
      data-loading
      className="flex items-center justify-center gap-2 p-8 text-sm text-muted transition-opacity delay-200 starting:opacity-0"
    >
      <LoaderCircle className="animate-spin" />
      {label}
    </p>
  );
}

/** For the moment in which a dialog or a card is fetched, where a spinner would push the page about. */
export function LoadingUnseen() {
  return (
    <span role="status" data-loading className="sr-only">
      Loading…
    </span>
  );
}

interface LoadedProps<T> {
  query: { data: T | undefined; error: unknown; refetch: () => unknown };
  label?: string;
  children: (data: T) => ReactNode;
}

/** A query's data once there is some, and until then its progress or failure. */
export function Loaded<T>({ query, label, children }: LoadedProps<T>) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? (
    <FailureNote error={query.error} onRetry={query.refetch} />
  ) : (
    <Loading label={label} />
  );
}
