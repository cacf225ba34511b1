import { clsx } from "clsx";
import { useMemo } from "react";

import { FileCards } from "../attachments/FileCard";
import { DiffRow } from "../ui/DiffRow";
import type { DiffLine } from "./diff";
import { FoldingCard } from "./FoldingCard";
import { summarise, withoutEscapes } from "./toolSummary";
import type { ToolUse } from "./transcript";

/** The lines of a diff that are drawn. The file itself is in the files panel. */
const MOST_DIFF_LINES = 2_000;

/** One line for a tool call. It opens by itself only while the tool is printing. */
export function ToolCard({ tool: { call, live, result } }: { tool: ToolUse }) {
  const { icon, label, subject, diff } = useMemo(() => summarise(call, result?.output), [call, result]);
  const line = (
    <>
      <span className="max-w-1/2 shrink-0 truncate font-medium">{label}</span>
      <code className="grow truncate text-xs text-muted">{subject}</code>
    </>
  );
  return (
    <FoldingCard
      name={`Tool call: ${call.name}`}
      icon={icon}
      result={result}
      line={line}
      tally={diff && <DiffSize lines={diff} />}
      openByItself={live !== ""}
    >
      <div className="divide-y border-t bg-sunken font-mono text-xs/relaxed">
        {diff ? <Diff lines={diff} /> : subject && <Output text={subject} className="text-muted" />}
        {!result && live && <Output text={live} className="flex flex-col-reverse" />}
        {result && (!diff || result.is_error) && <Output text={result.output || "No output."} />}
        <FileCards files={result?.attachments} className="p-3 font-sans" />
      </div>
    </FoldingCard>
  );
}

/** As a reversed column, it stays scrolled to its end while it grows. */
function Output({ text, className }: { text: string; className?: string }) {
  return (
    <div tabIndex={0} className={clsx("max-h-72 overflow-y-auto -outline-offset-2 px-3.5 py-2.5", className)}>
      <pre className="wrap-anywhere whitespace-pre-wrap">{withoutEscapes(text)}</pre>
    </div>
  );
}

function DiffSize({ lines }: { lines: DiffLine[] }) {
  const count = (sign: string) => lines.filter((line) => line.sign === sign).length;
  return (
    <span className="flex gap-1.5 font-mono text-xs">
      {count("+") > 0 && <span className="text-accent">+{count("+")}</span>}
      {count("-") > 0 && <span className="text-danger">−{count("-")}</span>}
    </span>
  );
}

function Diff({ lines }: { lines: DiffLine[] }) {
  const hidden = lines.length - MOST_DIFF_LINES;
  return (
    <div tabIndex={0} className="max-h-96 overflow-y-auto -outline-offset-2 py-2">
      {lines.slice(0, MOST_DIFF_LINES).map(({ sign, text }, index) => (
        <DiffRow key={index} sign={sign}>
          {text}
        </DiffRow>
      ))}
      {hidden > 0 && <p className="px-3.5 pt-2 text-muted">{hidden} more lines are not shown.</p>}
    </div>
  );
}
