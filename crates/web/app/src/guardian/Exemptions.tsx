import { useQuery } from "@tanstack/react-query";
import { DoorOpen, Plus } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api } from "../api/client";
import { connectorsQuery, secretsQuery } from "../api/queries";
import type { Exemption } from "../api/types";
import { LifetimeFields, lifetimeOf } from "../scopes/fields";
import { lifeLeft } from "../scopes/scopes";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { SelectField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { facts } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";

type Kind = Exemption["kind"];

const ANY = "*";

export function Exemptions() {
  const exemptions = useQuery({
    queryKey: ["guardian", "exemptions"],
    queryFn: () => allOf((query) => api.GET("/api/v1/guardian/exemptions", { params: { query } })),
  });
  const [adding, setAdding] = useState(false);

  const empty = (
    <Empty icon={DoorOpen} title="Nothing is exempt">
      Answer a card with “For an hour” or “Always”, or add an exemption here.
    </Empty>
  );
  return (
    <Section
      title="Exemptions"
      lead="What a marked box may send without asking. Policies still hold."
      action={
        <Button icon={Plus} onClick={() => setAdding(true)}>
          New exemption
        </Button>
      }
    >
      <Loaded query={exemptions}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((exemption) => (
              <ExemptionRow key={exemption.id} exemption={exemption} />
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && <ExemptionDialog onClose={() => setAdding(false)} />}
    </Section>
  );
}

function ExemptionRow({ exemption }: { exemption: Exemption }) {
  const { id, kind, subject, host, only_in, expires_at } = exemption;
  async function remove() {
    await api.DELETE("/api/v1/guardian/exemptions/{exemption}", { params: { path: { exemption: id } } });
    await refresh("guardian");
  }
  const title = subject === ANY ? `Every ${kind}` : subject;
  return (
    <Row
      title={title}
      detail={facts(
        kind === "secret" ? `Secret, to ${host ?? "all its hosts"}` : "Connector",
        `in ${only_in ?? "all your boxes"}`,
        lifeLeft({ expires_at, uses_left: null }),
      )}
    >
      <RemoveButton
        subject={`the exemption for ${title}`}
        consequence="A marked box then has to ask again."
        onRemove={remove}
      />
    </Row>
  );
}

function ExemptionDialog({ onClose }: { onClose: () => void }) {
  const [kind, setKind] = useState<Kind>("secret");
  const known = { secret: useQuery(secretsQuery).data, connector: useQuery(connectorsQuery).data }[kind];
  const names = [...new Set(known?.map(({ name }) => name))];

  async function add(entries: Entries) {
    const subject = [entries.text("subject"), entries.text("tool")].filter(Boolean).join("/");
    const { expires_in_s } = lifetimeOf(entries);
    await api.POST("/api/v1/guardian/exemptions", {
      body: { kind, subject, host: entries.text("host") || undefined, expires_in_s },
    });
    await refresh("guardian", "approvals");
  }

  return (
    <FormDialog title="New exemption" submit="Exempt" onSubmit={add} onClose={onClose}>
      <SelectField label="Kind" value={kind} onChange={({ target }) => setKind(target.value as Kind)}>
        <option value="secret">Secret</option>
        <option value="connector">Connector</option>
      </SelectField>
      {/* No choice is made for the member, least of all the widest. */}
      <SelectField key={kind} label="Which" name="subject" defaultValue="" required>
        <option value="" disabled>
          Choose…
        </option>
        {names.map((name) => (
          <option key={name}>{name}</option>
        ))}
        <option value={ANY}>Every {kind}</option>
      </SelectField>
      {kind === "secret" ? (
        <TextField key="host" label="Host" name="host" placeholder="All of its hosts" {...verbatim} />
      ) : (
        <TextField key="tool" label="Tool" name="tool" placeholder="All of its tools" {...verbatim} />
      )}
      <LifetimeFields counted={false} />
    </FormDialog>
  );
}
