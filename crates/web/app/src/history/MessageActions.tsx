import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { Pencil, RotateCw } from "lucide-react";
import { memo, useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { about } from "../conversation/queries";
import { IconButton } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { TextAreaField } from "../ui/Field";
import { revealedByRow } from "../ui/Menu";

interface MessageActionsProps {
  conversation: string;
  seq: number;
  text: string;
}

/** Edit and retry, each of which goes on in a branch. */
export const MessageActions = memo(function MessageActions({ conversation, seq, text }: MessageActionsProps) {
  const me = useMe();
  const navigate = useNavigate();
  const [editing, setEditing] = useState(false);

  async function branch(text?: string) {
    const { id } = await bodyOf(
      api.POST("/api/v1/conversations/{conversation}/branches", {
        ...about(conversation),
        body: { seq, text },
      }),
    );
    await navigate({ to: "/c/$conversation", params: { conversation: id } });
    await refresh("conversations");
  }
  const retry = useMutation({ mutationFn: () => branch() });

  if (!atLeast(me, "member")) return null;
  return (
    <>
      <div className="-mt-2.5 flex self-end">
        <IconButton
          icon={Pencil}
          label="Edit in a branch"
          className={revealedByRow}
          onClick={() => setEditing(true)}
        />
        <IconButton
          icon={RotateCw}
          label="Retry in a branch"
          className={revealedByRow}
          onClick={() => retry.isPending || retry.mutate()}
        />
      </div>
      <FailureNote error={retry.error} />
      {editing && (
        <FormDialog
          wide
          title="Edit this message"
          description="It starts a branch, and this conversation stays as it is. What the agent did to files is not undone."
          submit="Send in a branch"
          onSubmit={(entries) => branch(entries.exact("text"))}
          onClose={() => setEditing(false)}
        >
          <TextAreaField label="Your message" name="text" rows={6} defaultValue={text} required />
        </FormDialog>
      )}
    </>
  );
});
