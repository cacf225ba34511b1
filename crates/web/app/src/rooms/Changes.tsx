import { useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { ChevronRight, FileDiff, RefreshCw } from "lucide-react";
import { useMemo, useState } from "react";

import { api, bodyOf } from "../api/client";
import { IconButton } from "../ui/Button";
import { DiffRow } from "../ui/DiffRow";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { Foreign } from "../ui/Foreign";
import { facts, plural } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { patchLines } from "./patch";
import { type ChangedFile, inThread } from "./queries";
import type { TabProps } from "./tabs";

/** A file starts open if it is among the first, and its patch is no longer than this. */
const OPEN_FILES = 20;
const OPEN_CHARACTERS = 20_000;

const MOST_LINES = 5_000;

export function Changes({ room, thread, visible }: TabProps) {
  const name = thread?.name ?? "";
  const diff = useQuery({
    queryKey: ["files", "diff", room.slug, name],
    queryFn: () =>
      bodyOf(api.GET("/api/v1/rooms/{room}/threads/{thread}/diff", inThread({ room: room.slug, name }))),
    staleTime: 0,
    // It wakes the workbench, so it happens only for someone who is looking.
    enabled: visible,
    refetchOnWindowFocus: false,
  });
  return (
    <>
      <div className="flex items-center gap-1 border-b px-4 pb-2">
        <p className="min-w-0 grow truncate text-sm text-muted">
          {diff.data &&
            facts(
              plural(diff.data.files.length, "file"),
              `${plural(diff.data.commits, "commit")} since ${diff.data.base.slice(0, 7)}`,
            )}
        </p>
        <IconButton icon={RefreshCw} label="Refresh" onClick={() => void diff.refetch()} />
      </div>
      <div className="relative flex min-h-0 grow flex-col gap-3 overflow-y-auto p-3">
        {diff.isRefetchError && <FailureNote error={diff.error} />}
        <Loaded query={diff} label="Opening the workbench…">
          {({ files, truncated }) => (
            <>
              {truncated && (
                <Note tone="warning">This is only the start. For the whole, run git diff in the thread.</Note>
              )}
              {files.length === 0 && (
                <Empty icon={FileDiff} title="No changes yet">
                  What people and agents change in this thread appears here, committed or not.
                </Empty>
              )}
              {files.map((file, index) => (
                <FileChange
                  key={file.path}
                  file={file}
                  startsOpen={index < OPEN_FILES && file.patch.length <= OPEN_CHARACTERS}
                />
              ))}
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}

function FileChange({ file, startsOpen }: { file: ChangedFile; startsOpen: boolean }) {
  const { path, renamed_from, added, removed, patch } = file;
  const [open, setOpen] = useState(startsOpen);
  return (
    <section aria-label={path} className="shrink-0 overflow-hidden rounded-xl border">
      <button
        type="button"
        aria-expanded={open}
        className="flex min-h-10 w-full items-center gap-2 px-3 py-1.5 text-left font-mono text-xs -outline-offset-2 hover:bg-wash"
        onClick={() => setOpen(!open)}
      >
        <ChevronRight className={clsx("text-muted transition", open && "rotate-90")} />
        <span className="min-w-0 grow wrap-anywhere">
          <Foreign text={renamed_from ? `${renamed_from} → ${path}` : path} />
        </span>
        {added === null ? (
          <span className="text-muted">binary</span>
        ) : (
          <>
            <span className="text-accent">+{added}</span>
            <span className="text-danger">−{removed}</span>
          </>
        )}
      </button>
      {open && <Patch patch={patch} />}
    </section>
  );
}

function Patch({ patch }: { patch: string }) {
  const lines = useMemo(() => patchLines(patch), [patch]);
  if (lines.length === 0) return null;
  return (
    <div className="border-t font-mono text-xs/relaxed">
      {lines.slice(0, MOST_LINES).map(({ sign, number, text }, index) => (
        <DiffRow
          key={index}
          sign={sign}
          before={
            <span className="w-7 shrink-0 text-right whitespace-nowrap text-muted select-none">{number}</span>
          }
        >
          <Foreign text={text} />
        </DiffRow>
      ))}
      {lines.length > MOST_LINES && (
        <p className="px-3 py-2 font-sans text-muted">
          And {plural(lines.length - MOST_LINES, "more line")}.
        </p>
      )}
    </div>
  );
}
