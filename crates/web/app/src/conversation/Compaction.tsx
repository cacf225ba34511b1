import { clsx } from "clsx";
import { ChevronRight, FoldVertical } from "lucide-react";
import { useState } from "react";

import { api } from "../api/client";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Markdown } from "./Markdown";
import { about } from "./queries";

/** A line across the transcript, which opens to what the model goes on from. */
export function CompactionMark({ summary }: { summary: string }) {
  const [open, setOpen] = useState(false);
  return (
    <section aria-label="Compaction" className="my-2 text-sm">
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
    </section>
  );
}

export function CompactButton({ conversation }: { conversation: string }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button tone="quiet" icon={FoldVertical} onClick={() => setOpen(true)}>
        <span className="max-sm:sr-only">Compact</span>
      </Button>
      {open && (
        <FormDialog
          title="Compact the conversation"
          description="The agent saves what matters to memory and goes on from a summary, which makes its replies quicker and cheaper. You keep the whole transcript."
          submit="Compact"
          onClose={() => setOpen(false)}
          onSubmit={(entries) =>
            api.POST("/api/v1/conversations/{conversation}/compact", {
              ...about(conversation),
              body: { focus: entries.text("focus") },
            })
          }
        >
          <TextField
            name="focus"
            label="What should the summary dwell on?"
            hint="Optional."
            maxLength={300}
          />
        </FormDialog>
      )}
    </>
  );
}
