import { clsx } from "clsx";
import { ChevronRight } from "lucide-react";
import { useState } from "react";

import { CopyButton } from "../ui/CopyButton";
import { Markdown } from "./Markdown";

interface ReplyProps {
  text: string;
  reasoning: string;
  /** A step comes before tool calls; an answer ends the work. */
  stage: "draft" | "step" | "answer";
}

export function Reply({ text, reasoning, stage }: ReplyProps) {
  if (!text.trim() && !reasoning.trim()) return null;
  return (
    <article aria-label="Agent" className="flex flex-col gap-1.5 py-1">
      {reasoning.trim() && <Reasoning text={reasoning} ongoing={stage === "draft" && !text} />}
      {text && <Markdown text={text} />}
      {text && stage === "answer" && (
        <div className="-mb-2 -ml-2">
          <CopyButton text={text} label="Copy answer" />
        </div>
      )}
    </article>
  );
}

function Reasoning({ text, ongoing }: { text: string; ongoing: boolean }) {
  const [open, setOpen] = useState(false);
  return (
    <div className="text-sm text-muted">
      <button
        type="button"
        aria-expanded={open}
        className={clsx("flex items-center gap-1 rounded py-1 hover:text-ink", ongoing && "animate-pulse")}
        onClick={() => setOpen(!open)}
      >
        {ongoing ? "Thinking…" : "Reasoning"}
        <ChevronRight className={clsx("transition", open && "rotate-90")} />
      </button>
      {open && (
        <p className="my-1 border-l-2 pl-4 leading-relaxed wrap-anywhere whitespace-pre-wrap">
          {text.trim()}
        </p>
      )}
    </div>
  );
}
