import { useMutation } from "@tanstack/react-query";
import { useRef } from "react";

import { MessageField, SendButton, StopButton } from "../conversation/ComposerParts";
import { useUnsent } from "../conversation/useUnsent";
import { Hold, type Typed } from "../secrets/Hold";
import { FailureNote } from "../ui/FailureNote";
import type { Place } from "./queries";
import { useNames } from "./useNames";

interface ChatComposerProps {
  place: Place;
  onSend: (typed: Typed) => Promise<void>;
  /** Given while an agent works. */
  onStop?: () => Promise<unknown>;
}

export function ChatComposer({ place: { room, thread }, onSend, onStop }: ChatComposerProps) {
  const { text, write, acknowledge } = useUnsent(`room:${room}/${thread ?? ""}`);
  const field = useRef<HTMLTextAreaElement>(null);
  const names = useNames(room, { field, text, write });
  const sending = useMutation({
    mutationFn: (sent: Typed) => onSend(sent).then(() => acknowledge(sent.text)),
  });
  const stopping = useMutation({ mutationFn: async () => onStop?.() });

  function send() {
    if (!text.trim() || sending.isPending) return;
    deliver({ text: text.trim() });
  }

  function deliver(typed: Typed) {
    write(typed.text);
    stopping.reset();
    sending.mutate(typed);
    field.current?.focus();
  }

  return (
    <div className="flex flex-col gap-2">
      <FailureNote error={stopping.error} />
      <Hold sending={sending} onSend={deliver} />
      <div className="relative flex items-end gap-1.5 rounded-3xl border border-edge bg-raised p-2 shadow-soft transition-colors focus-within:border-accent">
        {names.menu}
        <MessageField
          field={field}
          text={text}
          write={write}
          completion={names}
          placeholder={`Message ${thread ?? room}. @ calls on an agent`}
          onSend={send}
        />
        {onStop && (
          <StopButton label="Stop the agents" busy={stopping.isPending} onClick={() => stopping.mutate()} />
        )}
        <SendButton disabled={!text.trim()} busy={sending.isPending} onClick={send} />
      </div>
    </div>
  );
}
