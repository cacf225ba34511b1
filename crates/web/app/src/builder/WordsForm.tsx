import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import { refresh } from "../api/cache";
import { Hold, type Typed } from "../secrets/Hold";
import { Button } from "../ui/Button";
import { TextAreaField } from "../ui/Field";

interface WordsFormProps {
  label: string;
  placeholder?: string;
  submit: string;
  onSend: (typed: Typed) => Promise<unknown>;
  onCancel?: () => void;
}

/** Words for the Builder. Like any message, they are held if a credential is in them. */
export function WordsForm({ label, placeholder, submit, onSend, onCancel }: WordsFormProps) {
  const [text, setText] = useState("");
  const sending = useMutation({
    mutationFn: (typed: Typed) => onSend(typed).then(() => refresh("commissions")),
    onSuccess: () => setText(""),
    gcTime: 0,
  });
  return (
    <div className="flex flex-col gap-3">
      <form
        className="flex flex-col gap-3"
        onSubmit={(event) => {
          event.preventDefault();
          if (!sending.isPending) sending.mutate({ text });
        }}
      >
        <TextAreaField
          required
          rows={2}
          label={label}
          placeholder={placeholder}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <div className="flex justify-end gap-2">
          {onCancel && <Button onClick={onCancel}>Cancel</Button>}
          <Button type="submit" tone="primary" busy={sending.isPending}>
            {submit}
          </Button>
        </div>
      </form>
      <Hold sending={sending} onSend={sending.mutate} />
    </div>
  );
}
