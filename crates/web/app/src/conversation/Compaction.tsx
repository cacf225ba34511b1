import { clsx } from "clsx";
import { ChevronRight, FoldVertical } from "lucide-react";
import { useState } from "react";

import { Markdown } from "./Markdown";

/** A line across the transcript, which opens to what the model goes on from. */
export function CompactionMark({ summary }: { summary: string }) {
  const [open, setOpen] = useState(false);
  return (
    <div role="group" aria-label="Compaction" className="my-2 text-sm">
      <div className="flex items-center gap-3 before:grow before:border-t after:grow after:border-t">
        <button
          type="button"
          aria-expanded={open}
          className="flex items-center gap-1.5 rounded py-1 text-muted hover:text-ink"
          onClick={() => setOpen(!open)}
        >
          <FoldVertical />
          Earlier messages summarised
          <ChevronRight className={clsx("transition", open && "rotate-90")} />
        </button>
      </div>
      {open && (
        <div className="mt-2 flex flex-col gap-2 rounded-xl border bg-sunken px-4 py-3">
          <p className="text-muted">The agent goes on from this summary. Nothing above is deleted.</p>
          <Markdown text={summary} />
        </div>
      )}
    </div>
  );
}
