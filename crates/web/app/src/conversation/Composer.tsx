import { useMutation } from "@tanstack/react-query";
import { clsx } from "clsx";
import { Paperclip } from "lucide-react";
import { type ClipboardEvent, useRef } from "react";

import { Tray } from "../attachments/Tray";
import { useAttachments } from "../attachments/useAttachments";
import { useMentions } from "../attachments/useMentions";
import { usePageDrop } from "../attachments/usePageDrop";
import { Hold, type Typed } from "../secrets/Hold";
import { FailureNote } from "../ui/FailureNote";
import { FilePicker } from "../ui/FilePicker";
import { MessageField, roundStyle, SendButton, StopButton } from "./ComposerParts";
import { useUnsent } from "./useUnsent";

interface ComposerProps {
  /** Where the unsent text is kept. Also pass it as the `key`. */
  place: string;
  /** Whose box `@file` looks in, and the folder of its home where paths start. */
  agent: string;
  directory?: string;
  placeholder: string;
  onSend: (typed: Typed, attachments: string[]) => Promise<void>;
  /** Given while a turn runs. */
  onStop?: () => Promise<unknown>;
}

export function Composer({ place, agent, directory, placeholder, onSend, onStop }: ComposerProps) {
  const { text, write, acknowledge } = useUnsent(place);
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const files = useAttachments(place);
  const dragging = usePageDrop(files.add, files.fail);
  const mentions = useMentions({ agent, directory, field, text, write });
  const sending = useMutation({
    mutationFn: async (sent: Typed) => {
      const ids = files.ready.map(({ id }) => id);
      await onSend(sent, ids);
      acknowledge(sent.text);
      files.remove(ids);
    },
  });
  const stopping = useMutation({ mutationFn: async () => onStop?.() });
  const blank = !text.trim() && files.ready.length === 0;
  const unready = blank || files.arriving.length > 0;

  function send() {
    if (unready || sending.isPending) return;
    deliver({ text: text.trim() });
  }

  function deliver(typed: Typed) {
    write(typed.text);
    stopping.reset();
    sending.mutate(typed);
    field.current?.focus();
  }

  function onPaste(event: ClipboardEvent) {
    const { files: pasted, types } = event.clipboardData;
    // A spreadsheet copies a picture of the cells beside their text.
    if (pasted.length === 0 || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    files.add([...pasted]);
  }

  return (
    <div className="flex flex-col gap-2">
      <FailureNote error={files.error ?? stopping.error} />
      <Hold sending={sending} onSend={deliver} />
      <div
        className={clsx(
          "relative flex flex-wrap items-end gap-1.5 rounded-3xl border bg-raised p-2 shadow-soft transition-colors focus-within:border-accent",
          dragging ? "border-accent ring-4 ring-accent-wash" : "border-edge",
        )}
      >
        {mentions.menu}
        <Tray ready={files.ready} arriving={files.arriving} onRemove={files.remove} />
        <button
          type="button"
          aria-label="Attach files"
          title="Attach files"
          className={`${roundStyle} -mr-2 text-muted hover:bg-wash`}
          onClick={() => picker.current?.click()}
        >
          <Paperclip className="size-4.5" />
        </button>
        <FilePicker ref={picker} multiple onFiles={files.add} />
        <MessageField
          field={field}
          text={text}
          write={write}
          completion={mentions}
          placeholder={dragging ? "Drop to attach" : placeholder}
          onSend={send}
          onPaste={onPaste}
        />
        {onStop && <StopButton label="Stop" busy={stopping.isPending} onClick={() => stopping.mutate()} />}
        {!(onStop && blank) && <SendButton disabled={unready} busy={sending.isPending} onClick={send} />}
      </div>
    </div>
  );
}
