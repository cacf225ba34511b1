const MOST_SHOWN = 99;

/** How many things wait, at the end of a link. `what` is only for a screen reader. */
export function Count({ of, what }: { of: number; what?: string }) {
  if (of === 0) return null;
  return (
    <span className="ml-auto min-w-5 shrink-0 rounded-full bg-accent px-1.5 text-center text-xs/5 font-medium text-on-accent">
      {of > MOST_SHOWN ? `${MOST_SHOWN}+` : of}
      {what && <span className="sr-only"> {what}</span>}
    </span>
  );
}
