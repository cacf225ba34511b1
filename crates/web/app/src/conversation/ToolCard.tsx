import { clsx } from "clsx";
import { ChevronRight, LoaderCircle } from "lucide-react";
import { useMemo, useState } from "react";

import { FileCards } from "../attachments/FileCard";
import type { DiffLine } from "./diff";
import { summarise, withoutEscapes } from "./toolSummary";
import type { ToolUse } from "./transcript";

/** The lines of a diff that are drawn. The file itself is in the files panel. */
const MOST_DIFF_LINES = 2_000;

/** One line for a tool call. It opens by itself only while the tool is printing. */
export function ToolCard({ tool: { call, live, result } }: { tool: ToolUse }) {
  const { icon: Icon, label, subject, diff } = useMemo(() => summarise(call, result?.output), [call, result]);
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? live !== "";
  const failed = result?.is_error;

  return (
    <section
      aria-label={`Tool call: ${call.name}`}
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
        <span className="max-w-1/2 shrink-0 truncate font-medium">{label}</span>
        <code className="grow truncate text-xs text-muted">{subject}</code>
        {failed ? <span className="font-medium text-danger">Failed</span> : diff && <DiffSize lines={diff} />}
        <ChevronRight className={clsx("text-muted transition", open && "rotate-90")} />
      </button>
      {open && (
        <div className="divide-y border-t bg-sunken font-mono text-xs/relaxed">
          {diff ? <Diff lines={diff} /> : subject && <Output text={subject} className="text-muted" />}
          {!result && live && <Output text={live} className="flex flex-col-reverse" />}
          {result && (!diff || failed) && <Output text={result.output || "No output."} />}
          <FileCards files={result?.attachments} className="p-3 font-sans" />
        </div>
      )}
    </section>
  );
}

/** As a reversed column, it stays scrolled to its end while it grows. */
function Output({ text, className }: { text: string; className?: string }) {
  return (
    <div className={clsx("max-h-72 overflow-y-auto px-3.5 py-2.5", className)}>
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

const lineStyles = { "+": "bg-accent-wash", "-": "bg-danger-wash", " ": "text-muted" };

function Diff({ lines }: { lines: DiffLine[] }) {
  const hidden = lines.length - MOST_DIFF_LINES;
  return (
    <div className="max-h-96 overflow-y-auto py-2">
      {lines.slice(0, MOST_DIFF_LINES).map(({ sign, text }, index) => (
        <div key={index} className={clsx("flex gap-3 px-3.5 whitespace-pre-wrap", lineStyles[sign])}>
          <span className="text-muted select-none">{sign}</span>
          <span className="min-w-0 wrap-anywhere">{text}</span>
        </div>
      ))}
      {hidden > 0 && <p className="px-3.5 pt-2 text-muted">{hidden} more lines are not shown.</p>}
    </div>
  );
}
