import { clsx } from "clsx";
import { Bot, ChevronRight, LoaderCircle } from "lucide-react";
import { useState } from "react";

import { Markdown } from "./Markdown";
import { ToolCard } from "./ToolCard";
import type { ToolUse } from "./transcript";

/** A sub-agent's task, its calls and its report. It opens by itself only while the sub-agent is at work. */
export function SubagentCard({ task, tool: { steps = [], result } }: { task: string; tool: ToolUse }) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? (!result && steps.length > 0);
  return (
    <section
      aria-label="Sub-agent"
      aria-busy={!result}
      className="overflow-hidden rounded-xl border text-[0.8125rem]"
    >
      <button
        type="button"
        aria-expanded={open}
        className="flex h-10 w-full items-center gap-2.5 rounded-xl px-3 text-left -outline-offset-2 hover:bg-sunken"
        onClick={() => setChosen(!open)}
      >
        {result ? <Bot className="text-muted" /> : <LoaderCircle className="animate-spin text-accent" />}
        <span className="shrink-0 font-medium">Sub-agent</span>
        <span className="grow truncate text-muted">{task}</span>
        {result?.is_error ? (
          <span className="font-medium text-danger">Failed</span>
        ) : (
          <span className="shrink-0 text-xs text-muted">
            {steps.length} {steps.length === 1 ? "call" : "calls"}
          </span>
        )}
        <ChevronRight className={clsx("text-muted transition", open && "rotate-90")} />
      </button>
      {open && (
        <div className="flex flex-col gap-2 border-t p-3">
          <p className="max-h-40 overflow-y-auto wrap-anywhere whitespace-pre-wrap text-muted">{task}</p>
          {steps.map((step) => (
            <ToolCard key={step.call.id} tool={step} />
          ))}
          {result?.is_error && <p className="wrap-anywhere whitespace-pre-wrap">{result.output}</p>}
          {result && !result.is_error && <Markdown text={result.output} />}
        </div>
      )}
    </section>
  );
}
