import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { FlaskConical, Pencil, RotateCw } from "lucide-react";
import { memo, Suspense, useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { about } from "../conversation/queries";
import { Hold, type Typed } from "../secrets/Hold";
import { Button, IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { TextAreaField } from "../ui/Field";
import { Form } from "../ui/Form";
import { LoadingUnseen } from "../ui/Loaded";
import { revealedByRow } from "../ui/Menu";
import { onUse } from "../ui/onUse";

const CaseDialog = onUse(() => import("../evaluations/CaseDialog"), "CaseDialog");

interface MessageActionsProps {
  conversation: string;
  seq: number;
  text: string;
}

/** Edit and retry, each of which goes on in a branch, and keeping the turn as a case. */
export const MessageActions = memo(function MessageActions({ conversation, seq, text }: MessageActionsProps) {
  const me = useMe();
  const navigate = useNavigate();
  const [editing, setEditing] = useState(false);
  const [keeping, setKeeping] = useState(false);

  async function branch(typed?: Typed) {
    const { id } = await bodyOf(
      api.POST("/api/v1/conversations/{conversation}/branches", {
        ...about(conversation),
        body: { seq, ...typed },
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
        <IconButton
          icon={FlaskConical}
          label="Keep as a case"
          className={revealedByRow}
          onClick={() => setKeeping(true)}
        />
      </div>
      <FailureNote error={retry.error} />
      {keeping && (
        <Suspense fallback={<LoadingUnseen />}>
          <CaseDialog conversation={conversation} seq={seq} onClose={() => setKeeping(false)} />
        </Suspense>
      )}
      {editing && <EditDialog text={text} onSend={branch} onClose={() => setEditing(false)} />}
    </>
  );
});

interface EditDialogProps {
  text: string;
  onSend: (typed: Typed) => Promise<void>;
  onClose: () => void;
}

function EditDialog({ text, onSend, onClose }: EditDialogProps) {
  const [draft, setDraft] = useState(text);
  const sending = useMutation({ mutationFn: onSend, onSuccess: onClose });
  // The failure is shown by `Hold`, and not by the form.
  const deliver = (typed: Typed) => {
    setDraft(typed.text);
    return sending.mutateAsync(typed).catch(() => undefined);
  };
  return (
    <Dialog
      wide
      title="Edit this message"
      description="It starts a branch, and this conversation stays as it is. What the agent did to files is not undone."
      onClose={onClose}
    >
      <Form
        submit="Send in a branch"
        onSubmit={() => deliver({ text: draft })}
        aside={<Button onClick={onClose}>Cancel</Button>}
      >
        <TextAreaField
          label="Your message"
          rows={6}
          value={draft}
          onChange={({ target }) => setDraft(target.value)}
          required
        />
      </Form>
      <div className="mt-4 empty:hidden">
        <Hold sending={sending} onSend={(typed) => void deliver(typed)} />
      </div>
    </Dialog>
  );
}
