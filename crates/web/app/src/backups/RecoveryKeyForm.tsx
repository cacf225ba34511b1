import { useMutation } from "@tanstack/react-query";
import { Download, Eye } from "lucide-react";
import type { ReactNode } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { CopyField } from "../ui/CopyButton";
import { FailureNote } from "../ui/FailureNote";
import { TextField, verbatim } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";

const ENDING_CHARS = 8;

function save(key: string) {
  const text = `# The recovery key of Rowhouse at ${location.host}\n${key}\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: "rowhouse-recovery-key.txt" }).click();
  URL.revokeObjectURL(href);
}

interface RecoveryKeyFormProps {
  /** Whether the server still hands it over the network. */
  isNew: boolean;
  aside: ReactNode;
  onConfirmed: () => unknown;
}

export function RecoveryKeyForm({ isNew, aside, onConfirmed }: RecoveryKeyFormProps) {
  const showing = useMutation({
    mutationFn: () => bodyOf(api.POST("/api/v1/recovery-key/handover")),
    gcTime: 0,
  });

  async function confirm(entries: Entries) {
    // Someone may paste all of it, and that must not reach the server again.
    const ending = entries.text("ending").slice(-ENDING_CHARS);
    await api.POST("/api/v1/recovery-key/confirmation", { body: { ending } });
    await refresh("backups");
    await onConfirmed();
  }

  return (
    <Form submit="Confirm" onSubmit={confirm} aside={aside}>
      {showing.data ? (
        <>
          <CopyField label="Recovery key" text={showing.data.key} />
          <Button icon={Download} className="self-start" onClick={() => save(showing.data.key)}>
            Save as a file
          </Button>
        </>
      ) : isNew ? (
        <Button icon={Eye} className="self-start" busy={showing.isPending} onClick={() => showing.mutate()}>
          Show the key
        </Button>
      ) : (
        <p className="text-sm/relaxed text-muted">
          Take it on the server, with <code>rowhouse recovery-key show</code>. In a cluster, it is{" "}
          <code>recovery.key</code> in the keys’ Secret.
        </p>
      )}
      <FailureNote error={showing.error} />
      <TextField
        label={`Its last ${ENDING_CHARS} characters`}
        hint="Take them from the copy that you have put away. The server then forgets the key."
        name="ending"
        autoComplete="off"
        required
        {...verbatim}
      />
    </Form>
  );
}
