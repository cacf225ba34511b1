import { KeyRound } from "lucide-react";
import { useRef } from "react";

import { cache, refresh } from "../api/cache";
import { api } from "../api/client";
import { Failure } from "../api/failure";
import { secretsQuery } from "../api/queries";
import type { HeldCredential } from "../api/types";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { TextField, verbatim } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";
import type { Typed } from "./Hold";

const REMOVED = "[removed]";

interface HeldDialogProps {
  text: string;
  held: HeldCredential[];
  onSend: (typed: Typed) => void;
  onClose: () => void;
}

export function HeldDialog({ text, held, onSend, onClose }: HeldDialogProps) {
  const points = Array.from(text);
  const found = held.map((credential, place) => ({
    ...credential,
    place,
    value: points.slice(credential.start, credential.end).join(""),
  }));
  // By place. It outlasts a failed try, so that the next does not find its own secret in the way.
  const stored = useRef(new Map<number, string>());

  /** The longest goes first, as it may hold another. */
  function sendWith(names: Map<number, string>) {
    const longestFirst = [...found].sort((one, other) => other.value.length - one.value.length);
    const replace = (rest: string, { value, place }: (typeof found)[number]) =>
      rest.split(value).join(names.has(place) ? `$${names.get(place)}` : REMOVED);
    onSend({ text: longestFirst.reduce(replace, text) });
  }

  async function store(entries: Entries) {
    for (const { secret, value, place } of found) {
      if (!secret) continue;
      const { scope, header, preset } = secret;
      const name = entries.text(`name ${place}`);
      const existing = await cache.fetchQuery({ ...secretsQuery, staleTime: 0 });
      // The server would take this for a rotation, and the old value would be lost unasked.
      if (stored.current.get(place) !== name && existing.some((it) => it.name === name && it.scope === scope))
        throw new Failure(`There is already a secret named ${name}.`, "Choose another name.");
      const body = { scope, header, preset, value, hosts: entries.words(`hosts ${place}`) };
      await api.PUT("/api/v1/secrets/{name}", { params: { path: { name } }, body });
      stored.current.set(place, name);
    }
    await refresh("secrets");
    sendWith(stored.current);
  }

  const list = found.map(({ kind, value, secret, why_not, place }) => (
    <section key={place} aria-label={kind} className="flex flex-col gap-3 rounded-xl border p-3.5 text-sm">
      <p className="flex flex-wrap items-center gap-x-2.5 font-medium">
        <KeyRound className="text-muted" />
        {kind.charAt(0).toUpperCase() + kind.slice(1)}
        {value.length >= 24 && !value.startsWith("-") && (
          <code className="font-normal text-muted">{`${value.slice(0, 4)}…${value.slice(-4)}`}</code>
        )}
      </p>
      {secret ? (
        <>
          <TextField
            label="Name"
            name={`name ${place}`}
            defaultValue={secret.name}
            hint={
              secret.scope === "team"
                ? "A room has only the team’s secrets, so all of the team’s boxes get this variable."
                : "The message will name this variable, which holds a placeholder in your box."
            }
            autoComplete="off"
            required
            {...verbatim}
          />
          <TextField
            label="Hosts"
            name={`hosts ${place}`}
            defaultValue={secret.hosts.join(" ")}
            placeholder="api.example.com"
            hint="It is sent to these and to no others."
            autoComplete="off"
            required
            {...verbatim}
          />
        </>
      ) : (
        <p className="text-muted">It cannot be stored, and can be left out. {why_not}</p>
      )}
    </section>
  ));

  return (
    <Dialog
      wide
      title="This looks like a credential"
      description="Your message has not been sent. Sent as it is, it stays in the history, and the model and its provider read it."
      onClose={onClose}
    >
      <div className="flex flex-col gap-4">
        {found.some(({ secret }) => secret) ? (
          <Form submit="Store as a secret and send" onSubmit={store}>
            {list}
          </Form>
        ) : (
          list
        )}
        <div className="flex flex-wrap gap-2 *:grow">
          <Button onClick={onClose}>Keep editing</Button>
          <Button onClick={() => sendWith(new Map())}>Send without it</Button>
          <Button onClick={() => onSend({ text, as_is: true })}>Send as it is</Button>
        </div>
      </div>
    </Dialog>
  );
}
