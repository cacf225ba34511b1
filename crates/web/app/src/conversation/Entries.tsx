import { CircleStop, Info, type LucideIcon } from "lucide-react";
import { Fragment, memo, type ReactNode } from "react";

import { Failure } from "../api/failure";
import { FileCards } from "../attachments/FileCard";
import { FailureNote } from "../ui/FailureNote";
import { Sentence } from "../ui/Sentence";
import { CallCard } from "./CallCard";
import { CompactionMark } from "./Compaction";
import { Reply } from "./Reply";
import { type Entry, isPendingTool, type Transcript, type TurnEnd } from "./transcript";

interface EntriesProps {
  transcript: Transcript;
  /** Who wrote the messages, if not the reader. */
  author?: string;
  /** Puts around an entry's view what belongs to its place in the conversation. */
  place: (entry: Entry, view: ReactNode) => ReactNode;
}

export function Entries({ transcript: { entries, draft, running }, author = "You", place }: EntriesProps) {
  const drafting = Boolean(draft.text || draft.reasoning);
  return (
    <>
      {entries.map((entry) => (
        <Fragment key={entry.key}>{place(entry, <EntryView entry={entry} author={author} />)}</Fragment>
      ))}
      {drafting && <Reply {...draft} stage="draft" />}
      {running && !drafting && !entries.some(isPendingTool) && (
        <p className="flex animate-pulse items-center gap-2.5 py-1.5 text-sm text-muted">
          <span className="size-2.5 rounded-full bg-accent" />
          Working…
        </p>
      )}
    </>
  );
}

const EntryView = memo(function EntryView({ entry, author }: { entry: Entry; author: string }) {
  switch (entry.type) {
    case "user":
      return (
        <article aria-label={author} className="my-3 flex max-w-[85%] flex-col items-end gap-2 self-end">
          <FileCards files={entry.attachments} className="max-w-full justify-end" />
          {entry.text && (
            <p className="rounded-2xl bg-wash px-4 py-2.5 leading-relaxed wrap-anywhere whitespace-pre-wrap">
              {entry.text}
            </p>
          )}
        </article>
      );
    case "assistant":
      return (
        <Reply
          text={entry.text}
          reasoning={entry.reasoning}
          stage={entry.tool_calls.length > 0 ? "step" : "answer"}
        />
      );
    case "tool":
      return <CallCard tool={entry} />;
    case "compaction":
      return <CompactionMark summary={entry.summary} />;
    case "shared":
      return <FileCards files={[entry.file]} />;
    case "notice":
      return <Remark icon={Info} text={entry.text} />;
    case "turn_ended":
      return <Ending end={entry} />;
  }
});

function Ending({ end: { outcome, cause, remedy } }: { end: TurnEnd }) {
  const next = remedy ?? "Send a message to go on.";
  switch (outcome) {
    case "completed":
      return null;
    case "cancelled":
      return <Remark icon={CircleStop} text="Stopped." />;
    case "step_limit":
      return <Remark icon={CircleStop} text={`${cause ?? "The agent reached its step limit."} ${next}`} />;
    case "failed":
    case "interrupted":
      return <FailureNote error={new Failure(cause ?? "The turn ended before it was done.", next)} />;
  }
}

function Remark({ icon: Icon, text }: { icon: LucideIcon; text: string }) {
  return (
    <p className="flex gap-2 py-1 text-sm wrap-anywhere text-muted">
      <Icon className="mt-0.5" />
      <span className="min-w-0">
        <Sentence text={text} />
      </span>
    </p>
  );
}
