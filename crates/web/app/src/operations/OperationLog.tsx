import { useEffect, useRef } from "react";

import { Disclosure } from "../ui/Disclosure";
import { Foreign } from "../ui/Foreign";
import type { OperationEvent } from "./useOperation";

/** An operation's steps, with the lines that came during each. */
export function OperationLog({ events }: { events: OperationEvent[] }) {
  const list = useRef<HTMLOListElement>(null);
  const isAtEnd = useRef(true);
  const keepAtEnd = () => {
    if (isAtEnd.current) list.current?.scrollTo({ top: list.current.scrollHeight });
  };
  useEffect(keepAtEnd, [events]);

  if (events.length === 0) return null;
  return (
    <div onClick={() => requestAnimationFrame(keepAtEnd)}>
      <Disclosure label="Details">
        <ol
          ref={list}
          aria-label="Steps and log"
          tabIndex={0}
          onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
            isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
          }}
          className="max-h-64 overflow-y-auto rounded-lg bg-wash px-3 py-2 text-xs/relaxed wrap-anywhere"
        >
          {events.map(({ seq, type, text }) => (
            <li key={seq} className={type === "step" ? "font-medium" : "pl-3 font-mono text-muted"}>
              <Foreign text={text} />
            </li>
          ))}
        </ol>
      </Disclosure>
    </div>
  );
}
