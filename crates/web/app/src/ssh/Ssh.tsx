import { useQuery } from "@tanstack/react-query";
import { KeySquare, Plus } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api, bodyOf } from "../api/client";
import { Failure } from "../api/failure";
import type { components } from "../api/schema";
import { Button } from "../ui/Button";
import { CopyField } from "../ui/CopyButton";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { FieldGroup, TextAreaField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { facts, formatAgo, formatDate } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";

type SshKey = components["schemas"]["SshKey"];
type SshServer = components["schemas"]["SshServer"];

export function Ssh() {
  const server = useQuery({ queryKey: ["ssh"], queryFn: () => bodyOf(api.GET("/api/v1/ssh")) });
  return (
    <>
      <Keys />
      <Section
        title="Connecting"
        lead="For a shell, scp, SFTP, port forwarding and editors that work over SSH."
      >
        <Loaded query={server}>{(server) => <Directions {...server} />}</Loaded>
      </Section>
    </>
  );
}

function Keys() {
  const keys = useQuery({
    queryKey: ["ssh-keys"],
    queryFn: () => allOf((query) => api.GET("/api/v1/ssh/keys", { params: { query } })),
  });
  const [adding, setAdding] = useState(false);

  async function add(entries: Entries) {
    const body = { public_key: entries.text("key"), label: entries.text("label") };
    // The server would refuse it too, but only once it had been sent.
    if (/PRIVATE KEY|PuTTY-User-Key-File/.test(body.public_key))
      throw new Failure(
        "That is a private key, so it was not sent.",
        "Paste the file whose name ends in .pub.",
      );
    await api.POST("/api/v1/ssh/keys", { body });
    await refresh("ssh-keys");
    setAdding(false);
  }

  const empty = (
    <Empty icon={KeySquare} title="No keys yet">
      Add your public key. If you have none, <code>ssh-keygen -t ed25519</code> makes one.
    </Empty>
  );
  return (
    <Section
      title="SSH keys"
      lead="A key opens your own boxes and your teams’ workbenches, with no password or second factor."
      action={
        <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
          Add key
        </Button>
      }
    >
      <Loaded query={keys}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((key) => (
              <KeyRow key={key.id} {...key} />
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && (
        <FormDialog title="Add an SSH key" submit="Add key" onSubmit={add} onClose={() => setAdding(false)}>
          <TextAreaField
            label="Public key"
            name="key"
            hint="The content of a file such as ~/.ssh/id_ed25519.pub."
            placeholder="ssh-ed25519 AAAA…"
            rows={4}
            required
            {...verbatim}
          />
          <TextField label="Label" name="label" hint="Optional. By default it is the key’s own comment." />
        </FormDialog>
      )}
    </Section>
  );
}

function KeyRow({ id, label, algorithm, fingerprint, by_operator, created_at, last_used_at }: SshKey) {
  async function remove() {
    await api.DELETE("/api/v1/ssh/keys/{key}", { params: { path: { key: id } } });
    await refresh("ssh-keys");
  }
  const used = last_used_at ? `last used ${formatAgo(last_used_at)}` : "never used";
  return (
    <Row
      title={label}
      badges={[by_operator && "From the operator", { text: algorithm, tone: "plain" }]}
      detail={
        <>
          <span className="block font-mono text-xs/normal">{fingerprint}</span>
          {facts(`Added ${formatDate(created_at)}`, used)}
        </>
      }
    >
      <RemoveButton
        subject={label}
        consequence="The connections that were made with it end at once."
        onRemove={remove}
      />
    </Row>
  );
}

function Directions({ address, user, fingerprint }: SshServer) {
  if (!address)
    return <Note tone="warning">This server does not serve SSH. Its operator can turn that on.</Note>;
  const command = (target: string) => `ssh -p ${address.port} ${user}${target}@${address.host}`;
  const ways = {
    "The workbench": command(""),
    "The workbench, in a room": command("+room.SLUG"),
    "Your own box": command("+box"),
    "The fingerprint to expect on your first connection": fingerprint,
  };
  return (
    <>
      {Object.entries(ways).map(([label, text]) => (
        <FieldGroup key={label} label={label}>
          <CopyField label={label} text={text} />
        </FieldGroup>
      ))}
      <p className="text-sm/relaxed text-muted">
        For short names and a pinned host key, <code>rowhouse ssh-config</code> prints a configuration that
        editors can use too.
      </p>
    </>
  );
}
