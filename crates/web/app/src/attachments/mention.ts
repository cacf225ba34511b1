// Naming a file of the box with `@`. Pure, so that it is tested as data.
import type { FileEntry } from "../api/types";

const MOST_CHOICES = 8;

export interface Mention {
  /** Of its `@`, and of the caret. */
  start: number;
  end: number;
  /** Empty, or with a slash at its end. */
  folder: string;
  /** What has been typed of the name. */
  prefix: string;
}

/** The mention that ends at the caret. An `@` inside a word, as in an email address, starts none. */
export function mentionAt(text: string, caret: number): Mention | undefined {
  const found = /(?:^|[\s(])@((?:\\ |[^\s@])*)$/.exec(text.slice(0, caret));
  if (found?.[1] === undefined) return undefined;
  const path = found[1].replaceAll("\\ ", " ");
  const cut = path.lastIndexOf("/") + 1;
  return {
    start: caret - found[1].length - 1,
    end: caret,
    folder: path.slice(0, cut),
    prefix: path.slice(cut),
  };
}

/** Names that start with what was typed come before those that only hold it. Hidden files need their dot. */
export function choicesFor({ prefix }: Mention, entries: FileEntry[]) {
  const place = ({ name }: FileEntry) => name.toLowerCase().indexOf(prefix.toLowerCase());
  return entries
    .filter((entry) => place(entry) >= 0 && (prefix.startsWith(".") || !entry.name.startsWith(".")))
    .filter(({ name }) => !/\p{C}/u.test(name))
    .toSorted((a, b) => Math.sign(place(a)) - Math.sign(place(b)))
    .slice(0, MOST_CHOICES);
}

/** A folder stays open for the next step, and a file ends the mention. */
export function complete(text: string, mention: Mention, { name, kind }: FileEntry) {
  const path = `${mention.folder}${name}`.replaceAll(" ", "\\ ");
  const before = `${text.slice(0, mention.start)}@${path}${kind === "folder" ? "/" : " "}`;
  return { text: before + text.slice(mention.end), caret: before.length };
}
