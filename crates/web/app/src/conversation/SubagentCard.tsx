import { Bot } from "lucide-react";

import { plural } from "../ui/format";
import { FoldingCard } from "./FoldingCard";
import { Markdown } from "./Markdown";
import { ToolCard } from "./ToolCard";
import type { ToolUse } from "./transcript";

/** A sub-agent's task, its calls and its report. It opens by itself only while the sub-agent is at work. */
export function SubagentCard({ task, tool: { steps = [], result } }: { task: string; tool: ToolUse }) {
  const line = (
    <>
      <span className="shrink-0 font-medium">Sub-agent</span>
      <span className="grow truncate text-muted">{task}</span>
    </>
  );
  return (
    <FoldingCard
      name="Sub-agent"
      icon={Bot}
      result={result}
      line={line}
      tally={<span className="shrink-0 text-xs text-muted">{plural(steps.length, "call")}</span>}
      openByItself={!result && steps.length > 0}
    >
      <div className="flex flex-col gap-2 border-t p-3">
        <p tabIndex={0} className="max-h-40 overflow-y-auto wrap-anywhere whitespace-pre-wrap text-muted">
          {task}
        </p>
        {steps.map((step) => (
          <ToolCard key={step.call.id} tool={step} />
        ))}
        {result?.is_error && <p className="wrap-anywhere whitespace-pre-wrap">{result.output}</p>}
        {result && !result.is_error && <Markdown text={result.output} />}
      </div>
    </FoldingCard>
  );
}
