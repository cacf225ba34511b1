import { useQuery } from "@tanstack/react-query";
import { Network, Plus } from "lucide-react";
import { useState } from "react";

import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { allOf, api } from "../api/client";
import { agentsQuery } from "../api/queries";
import type { Opening } from "../api/types";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { SelectField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { capitalise, formatDate } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";

interface Audience {
  team?: string | null;
  agent?: string | null;
}

function audienceName({ team, agent }: Audience) {
  if (agent) return `the agent “${agent}”`;
  return team ? `the team “${team}”` : "every box";
}

export function Openings() {
  const openings = useQuery({
    queryKey: ["egress", "openings"],
    queryFn: () => allOf((query) => api.GET("/api/v1/egress/openings", { params: { query } })),
  });
  const [adding, setAdding] = useState(false);

  const empty = (
    <Empty icon={Network} title="None is open">
      Open one if agents need a server of your own, such as a git host or a package mirror.
    </Empty>
  );
  return (
    <Section
      title="Private addresses"
      lead="No mode or rule lets a box reach this machine or your network. Only the operator can open an address."
      action={
        <Button icon={Plus} onClick={() => setAdding(true)}>
          Open an address
        </Button>
      }
    >
      <Loaded query={openings}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((opening) => (
              <OpeningRow key={opening.id} opening={opening} />
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && <OpeningDialog onClose={() => setAdding(false)} />}
    </Section>
  );
}

function OpeningRow({ opening }: { opening: Opening }) {
  async function remove() {
    await api.DELETE("/api/v1/egress/openings/{opening}", { params: { path: { opening: opening.id } } });
    await refresh("egress");
  }
  return (
    <Row
      title={opening.host}
      detail={`Open to ${audienceName(opening)} since ${formatDate(opening.created_at)}`}
    >
      <RemoveButton
        subject={`the opening for ${opening.host}`}
        consequence="Boxes can no longer reach it."
        onRemove={remove}
      />
    </Row>
  );
}

function OpeningDialog({ onClose }: { onClose: () => void }) {
  const { team } = useMe();
  const { data: agents = [] } = useQuery(agentsQuery);
  const audiences: Audience[] = [{}, { team }, ...agents.map(({ name }) => ({ team, agent: name }))];

  async function open(entries: Entries) {
    const audience = audiences[entries.number("audience") ?? 0];
    await api.POST("/api/v1/egress/openings", { body: { host: entries.text("host"), ...audience } });
    await refresh("egress");
  }

  return (
    <FormDialog
      title="Open a private address"
      description="Agents can then do all that this server allows a stranger on your network to do."
      submit="Open"
      onSubmit={open}
      onClose={onClose}
    >
      <TextField
        label="Host"
        name="host"
        placeholder="git.home.arpa:443"
        hint="Without a port, every port is open."
        autoComplete="off"
        required
        {...verbatim}
      />
      <SelectField label="Open to" name="audience">
        {audiences.map((audience, index) => (
          <option key={index} value={index}>
            {capitalise(audienceName(audience))}
          </option>
        ))}
      </SelectField>
    </FormDialog>
  );
}
