import type { ReactNode } from "react";

/** What is known of a program that asks to be let in. */
export function Particulars({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="divide-y rounded-xl border text-sm">
      {Object.entries(of).map(([term, value]) => (
        <div key={term} className="flex gap-4 px-4 py-2.5">
          <dt className="w-28 shrink-0 text-muted">{term}</dt>
          <dd className="min-w-0 font-medium wrap-anywhere">{value}</dd>
        </div>
      ))}
    </dl>
  );
}
