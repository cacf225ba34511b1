import { useQuery } from "@tanstack/react-query";
import { File, Folder } from "lucide-react";
import { type KeyboardEvent, type RefObject, useId, useState } from "react";
import { flushSync } from "react-dom";

import { api, bodyOf } from "../api/client";
import type { FileEntry } from "../api/types";
import { choicesFor, complete, mentionAt } from "./mention";

/** Of a larger folder, only the first so many names are offered. */
const PAGE_ENTRIES = 200;
const MOST_PAGES = 10;

async function list(agent: string, path: string) {
  const entries: FileEntry[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < MOST_PAGES && (pages === 0 || cursor); pages++) {
    const params = { path: { agent }, query: { path, cursor, limit: PAGE_ENTRIES } };
    const page = await bodyOf(api.GET("/api/v1/agents/{agent}/files", { params }));
    entries.push(...page.items);
    cursor = page.next_cursor ?? undefined;
  }
  return entries;
}

interface Writing {
  agent: string;
  /** Where the turn's relative paths start, from the home. */
  directory?: string;
  field: RefObject<HTMLTextAreaElement | null>;
  text: string;
  write: (text: string) => void;
}

/** Completes `@file` from the box. Listing wakes it, so nothing is asked for until an `@` is typed. */
export function useMentions({ agent, directory, field, text, write }: Writing) {
  const id = useId();
  const [caret, setCaret] = useState<number>();
  const [index, setIndex] = useState(0);
  const mention = caret === undefined ? undefined : mentionAt(text, caret);
  const typed = mention?.folder ?? "";
  const folder = directory && !/^[~/]/.test(typed) ? `${directory}/${typed}` : typed;
  const listing = useQuery({
    queryKey: ["files", agent, folder, "names"],
    queryFn: () => list(agent, folder),
    enabled: Boolean(mention),
    refetchOnWindowFocus: false,
  });
  const choices = mention ? choicesFor(mention, listing.data ?? []) : [];
  const active = choices[index] ?? choices[0];

  /** To be called with each change of the text. */
  function follow(position: number | undefined) {
    setCaret(position);
    setIndex(0);
  }

  function choose(entry: FileEntry) {
    if (!mention) return;
    const next = complete(text, mention, entry);
    flushSync(() => {
      write(next.text);
      follow(next.caret);
    });
    field.current?.setSelectionRange(next.caret, next.caret);
  }

  /** Says whether the key was the list's. */
  function takeKey({ key, shiftKey }: KeyboardEvent) {
    if (!active || shiftKey) return false;
    if (key === "ArrowDown") setIndex((index + 1) % choices.length);
    else if (key === "ArrowUp") setIndex((index + choices.length - 1) % choices.length);
    else if (key === "Enter" || key === "Tab") choose(active);
    else if (key === "Escape") follow(undefined);
    else return false;
    return true;
  }

  const fieldProps = {
    "aria-autocomplete": "list",
    "aria-controls": active && id,
    "aria-activedescendant": active && `${id}-${choices.indexOf(active)}`,
    onBlur: () => follow(undefined),
    onSelect: () => field.current?.selectionStart !== caret && follow(undefined),
  } as const;

  const menu = active && (
    <ul
      id={id}
      role="listbox"
      aria-label="Files in your box"
      className="absolute bottom-full left-2 z-10 mb-2 max-h-[32dvh] w-80 max-w-[calc(100%-1rem)] overflow-y-auto rounded-xl border bg-raised p-1 text-sm shadow-float"
      // The field keeps the focus.
      onMouseDown={(event) => event.preventDefault()}
    >
      {choices.map((entry, at) => (
        <li
          key={entry.name}
          id={`${id}-${at}`}
          ref={(item) => {
            if (entry === active) item?.scrollIntoView({ block: "nearest" });
          }}
          role="option"
          aria-selected={entry === active}
          className="flex cursor-pointer items-center gap-2 rounded-lg px-2.5 py-1.5 hover:bg-wash aria-selected:bg-wash pointer-coarse:py-2.5"
          onClick={() => choose(entry)}
        >
          {entry.kind === "folder" ? <Folder className="text-accent" /> : <File className="text-muted" />}
          <span className="truncate">{entry.name}</span>
        </li>
      ))}
    </ul>
  );
  return { follow, takeKey, fieldProps, menu };
}
