import { clsx } from "clsx";
import { ChevronRight, LoaderCircle, type LucideIcon } from "lucide-react";
import { type ReactNode, useState } from "react";

import type { ToolUse } from "./transcript";

interface FoldingCardProps {
  name: string;
  icon: LucideIcon;
  /** None while the call runs. */
  result: ToolUse["result"];
  line: ReactNode;
  /** At the end of the line, unless the call has failed. */
  tally: ReactNode;
  /** Holds until the reader has opened or closed it. */
  openByItself: boolean;
  children: ReactNode;
}

/** A call as one line, which opens to the rest. */
export function FoldingCard({
  name,
  icon: Icon,
  result,
  line,
  tally,
  openByItself,
  children,
}: FoldingCardProps) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? openByItself;
  return (
    <div
      role="group"
      aria-label={name}
      aria-busy={!result}
      className="overflow-hidden rounded-xl border text-[0.8125rem]"
    >
      <button
        type="button"
        aria-expanded={open}
        className="flex h-10 w-full items-center gap-2.5 rounded-xl px-3 text-left -outline-offset-2 hover:bg-sunken"
        onClick={() => setChosen(!open)}
      >
        {result ? <Icon className="text-muted" /> : <LoaderCircle className="animate-spin text-accent" />}
        {line}
        {result?.is_error ? <span className="font-medium text-danger">Failed</span> : tally}
        <ChevronRight className={clsx("text-muted transition", open && "rotate-90")} />
      </button>
      {open && children}
    </div>
  );
}
