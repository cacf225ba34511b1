import { useState } from "react";

import { UNSENT, useMe } from "../account/session";
import { load, save } from "../browser/storage";

/** The text being written in `place`. It outlives the page, until the server has acknowledged it. */
export function useUnsent(place: string) {
  const key = `${UNSENT}${useMe().id}:${place}`;
  const [text, setText] = useState(() => load(key));

  function write(value: string) {
    save(key, value);
    setText(value);
  }

  /** Takes out what was sent, and leaves what has been typed since. */
  function acknowledge(sent: string) {
    const current = load(key);
    write(current.startsWith(sent) ? current.slice(sent.length) : current);
  }

  return { text, write, acknowledge };
}
