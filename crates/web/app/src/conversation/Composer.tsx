import { useMutation } from "@tanstack/react-query";
import { ArrowUp, LoaderCircle, Square } from "lucide-react";
import { type KeyboardEvent, useRef } from "react";

import { FailureNote } from "../ui/FailureNote";
import { useUnsent } from "./useUnsent";

interface ComposerProps {
  /** Where the unsent text is kept. Also pass it as the `key`. */
  place: string;
  placeholder: string;
  onSend: (text: string) => Promise<void>;
  /** Given while a turn runs. */
  onStop?: () => Promise<unknown>;
}

const roundStyle = "grid size-9 shrink-0 place-items-center rounded-full transition hover:opacity-85";

/** On a touch screen Enter makes a new line, and the keyboard stays down until it is wanted. */
const touch = matchMedia("(pointer: coarse)");

export function Composer({ place, placeholder, onSend, onStop }: ComposerProps) {
  const { text, write, acknowledge } = useUnsent(place);
  const field = useRef<HTMLTextAreaElement>(null);
  const sending = useMutation({
    mutationFn: (sent: string) => onSend(sent.trim()).then(() => acknowledge(sent)),
  });
  const stopping = useMutation({ mutationFn: async () => onStop?.() });
  const blank = !text.trim();

  function send() {
    if (blank || sending.isPending) return;
    stopping.reset();
    sending.mutate(text);
    field.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent) {
    // Enter also confirms a word in an input method.
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || touch.matches) return;
    event.preventDefault();
    send();
  }

  return (
    <div className="flex flex-col gap-2">
      <FailureNote error={sending.error ?? stopping.error} />
      <div className="flex items-end gap-1.5 p-2 rounded-3xl border border-edge bg-raised shadow-soft transition-colors focus-within:border-accent">
        <div className="relative min-w-0 grow">
          {/* An unseen copy of the text gives the field its height. */}
          <div className="invisible max-h-[35dvh] overflow-hidden px-2.5 py-1.5 wrap-break-word whitespace-pre-wrap">{`${text} `}</div>
          <textarea
            ref={field}
            aria-label="Message"
            rows={1}
            autoFocus={!touch.matches}
            placeholder={placeholder}
            value={text}
            onChange={(event) => write(event.target.value)}
            onKeyDown={onKeyDown}
            className="absolute inset-0 size-full resize-none px-2.5 py-1.5 outline-none placeholder:truncate"
          />
        </div>
        {onStop && (
          <button
            type="button"
            aria-label="Stop"
            title="Stop"
            className={`${roundStyle} bg-ink text-page`}
            onClick={() => stopping.mutate()}
          >
            {stopping.isPending ? (
              <LoaderCircle className="animate-spin" />
            ) : (
              <Square className="size-3 fill-current" />
            )}
          </button>
        )}
        {!(onStop && blank) && (
          <button
            type="button"
            aria-label="Send"
            title="Send"
            disabled={blank}
            className={`${roundStyle} bg-accent text-on-accent disabled:bg-wash disabled:text-muted`}
            onClick={send}
          >
            {sending.isPending ? <LoaderCircle className="animate-spin" /> : <ArrowUp className="size-4.5" />}
          </button>
        )}
      </div>
    </div>
  );
}
