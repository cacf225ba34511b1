import { clsx } from "clsx";
import type { ReactNode } from "react";

const styles = { "+": "bg-accent-wash text-ink", "-": "bg-danger-wash text-ink", " ": "text-muted" };

interface DiffRowProps {
  /** None for a line about the diff, such as the head of a hunk. */
  sign: keyof typeof styles | undefined;
  before?: ReactNode;
  children: ReactNode;
}

export function DiffRow({ sign, before, children }: DiffRowProps) {
  return (
    <div
      className={clsx(
        "flex gap-2.5 px-3.5 font-mono whitespace-pre-wrap",
        sign ? styles[sign] : "bg-wash text-muted",
      )}
    >
      {before}
      <span className="w-2 shrink-0 select-none">{sign}</span>
      <span className="min-w-0 wrap-anywhere">{children}</span>
    </div>
  );
}
