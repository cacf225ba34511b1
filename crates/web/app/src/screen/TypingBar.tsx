import type RFB from "@novnc/novnc";
import { type FormEvent, useState } from "react";

import { Button } from "../ui/Button";
import { controlStyle, verbatim } from "../ui/Field";
import { touchKeys, typeText } from "./typing";

/** A keyboard for a phone, and for scripts that need an input method. */
export function TypingBar({ rfb }: { rfb: RFB }) {
  const [text, setText] = useState("");

  function flush(event?: FormEvent) {
    event?.preventDefault();
    typeText(rfb, text);
    setText("");
  }

  return (
    <form className="flex flex-col gap-2" onSubmit={flush}>
      <div className="flex gap-2">
        {/* Not a password field, which a browser would fill with the member's password for Rowhouse. */}
        <input
          aria-label="Text for the screen"
          placeholder="Type or paste text for the screen"
          autoComplete="off"
          {...verbatim}
          className={controlStyle}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <Button type="submit" disabled={!text}>
          Type
        </Button>
      </div>
      <div className="hidden gap-1 pointer-coarse:flex">
        {Object.entries(touchKeys).map(([label, key]) => (
          <button
            key={label}
            type="button"
            className="h-10 grow rounded-lg bg-wash text-sm"
            // The field keeps the focus, and so the keyboard stays up.
            onMouseDown={(event) => event.preventDefault()}
            onClick={() => {
              flush();
              rfb.sendKey(key, null);
            }}
          >
            {label}
          </button>
        ))}
      </div>
    </form>
  );
}
