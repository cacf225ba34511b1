import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import type { ConnectorImport } from "../api/types";
import { PlaceField, YOURS } from "../scopes/fields";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { TextAreaField, TextField, verbatim } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";
import { Row, Rows } from "../ui/layout";

type Outcome = ConnectorImport["items"][number];

/** PowerShell writes UTF-16, and says so in the first two bytes. */
async function textOf(file: File) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
}

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const [config, setConfig] = useState("");
  const [place, setPlace] = useState(YOURS);
  const [outcomes, setOutcomes] = useState<Outcome[]>();
  const left = outcomes?.filter(({ imported }) => !imported) ?? [];

  async function send(entries: Entries) {
    const named = left.map(({ name }) => [name, entries.words(`hosts:${name}`)] as const);
    const hosts = Object.fromEntries(named.filter(([, hosts]) => hosts.length > 0));
    const { items } = await bodyOf(
      api.POST("/api/v1/connector-imports", { body: { scope: place.scope, config, hosts } }),
    );
    await refresh("connectors", "secrets");
    // A second try finds that those of the first already exist.
    setOutcomes(
      items.map((item) => outcomes?.find(({ name, imported }) => imported && name === item.name) ?? item),
    );
  }

  if (!outcomes) {
    return (
      <Dialog
        wide
        title="Import connectors"
        description="Take the MCP settings of Claude, Cursor or VS Code. Tokens in them are sealed, and never enter a box."
        onClose={onClose}
      >
        <Form submit="Import" onSubmit={send} aside={<Button onClick={onClose}>Cancel</Button>}>
          <TextField
            label="File"
            type="file"
            accept=".json,.jsonc,application/json"
            onChange={({ target: { files } }) => void (files?.[0] && textOf(files[0]).then(setConfig))}
          />
          <TextAreaField
            label="Or its text"
            rows={7}
            placeholder='{ "mcpServers": { … } }'
            value={config}
            onChange={({ target }) => setConfig(target.value)}
            autoComplete="off"
            required
            {...verbatim}
          />
          <PlaceField value={place} onChange={setPlace} />
        </Form>
      </Dialog>
    );
  }

  const done = (
    <Button tone={left.length > 0 ? "plain" : "primary"} onClick={onClose}>
      Done
    </Button>
  );
  const list = (
    <Rows>
      {outcomes.map((outcome) => (
        <OutcomeRow key={outcome.name} outcome={outcome} />
      ))}
    </Rows>
  );
  return (
    <Dialog wide title={`Imported ${outcomes.length - left.length} of ${outcomes.length}`} onClose={onClose}>
      {left.length > 0 ? (
        <Form submit="Try again" onSubmit={send} aside={done}>
          {list}
        </Form>
      ) : (
        <div className="flex flex-col gap-5 *:last:self-end">
          {list}
          {done}
        </div>
      )}
    </Dialog>
  );
}

function OutcomeRow({ outcome: { name, imported, note } }: { outcome: Outcome }) {
  const detail = (
    <>
      {note}
      {!imported && (
        <div className="mt-2 text-ink">
          <TextField
            label={`Hosts of ${name}`}
            name={`hosts:${name}`}
            placeholder="api.example.com"
            {...verbatim}
          />
        </div>
      )}
    </>
  );
  return (
    <Row
      title={name}
      badges={[imported ? "Imported" : { text: "Not imported", tone: "warning" }]}
      detail={detail}
    />
  );
}
