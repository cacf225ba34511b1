import type { ReactNode, Ref } from "react";

/** Holds a log for `useFollowScroll`, which keeps the reader's place, so the browser must not. */
export function LogScroller({ ref, children }: { ref: Ref<HTMLDivElement>; children: ReactNode }) {
  return (
    <div
      ref={ref}
      className="relative min-h-0 grow overflow-y-auto mask-y-from-[calc(100%-0.75rem)] px-4 [overflow-anchor:none] sm:px-6"
    >
      {children}
    </div>
  );
}
