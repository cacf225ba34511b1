import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Gauge, Plus } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import type { Quota, Scope } from "../api/types";
import { byCursor, PagedRows } from "../records/PagedRows";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { Options, SelectField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { formatBytes, plural } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";

type Name = Quota["name"];

const kinds: Record<Name, { label: string; unit: string; least: number; say: (amount: number) => string }> = {
  disk_mib: {
    label: "Disk",
    unit: "MiB",
    least: 1,
    say: (mib) => `${formatBytes(mib * 2 ** 20)} for each box`,
  },
  checkpoint_mib: {
    label: "Checkpoints",
    unit: "MiB",
    least: 1,
    say: (mib) => `${formatBytes(mib * 2 ** 20)} for each box`,
  },
  turns_per_hour: {
    label: "Turns",
    unit: "Turns an hour",
    least: 1,
    say: (n) => `${plural(n, "turn")} an hour`,
  },
  requests_per_minute: {
    label: "Requests",
    unit: "Requests a minute",
    least: 60,
    say: (n) => `${plural(n, "request")} a minute`,
  },
  conversation_days: {
    label: "Conversations",
    unit: "Days",
    least: 1,
    say: (n) => `Deleted ${plural(n, "day")} after their last message`,
  },
  audit_days: { label: "Audit log", unit: "Days", least: 30, say: (n) => `Kept for ${plural(n, "day")}` },
};

const deletes = (name: Name) => name.endsWith("_days");
const terms = ({ name, amount }: Quota) =>
  amount !== null ? kinds[name].say(amount) : deletes(name) ? "Kept for good" : "No limit";
const whose = ({ scope, holder }: Quota) => (scope === "member" ? (holder ?? "") : `the ${scope}`);

export function Quotas() {
  const me = useMe();
  const inForce = useQuery({
    queryKey: ["quotas", "in force"],
    queryFn: () => bodyOf(api.GET("/api/v1/quotas/in-force")),
  });
  return (
    <>
      <Section title="Quotas" lead="What holds for you, and where it was set. Only an owner can change it.">
        <Loaded query={inForce}>
          {({ items }) => (
            <Rows>
              {items.map((quota) => (
                <Row
                  key={quota.name}
                  title={kinds[quota.name].label}
                  badges={[{ text: quota.scope ? `Set for ${whose(quota)}` : "Default", tone: "plain" }]}
                  detail={terms(quota)}
                />
              ))}
            </Rows>
          )}
        </Loaded>
      </Section>
      {atLeast(me, "admin") && <Settings editable={atLeast(me, "owner")} />}
    </>
  );
}

function Settings({ editable }: { editable: boolean }) {
  const [adding, setAdding] = useState(false);
  const query = useInfiniteQuery({
    ...byCursor,
    queryKey: ["quotas", "set"],
    queryFn: ({ pageParam: cursor }) => bodyOf(api.GET("/api/v1/quotas", { params: { query: { cursor } } })),
  });

  async function remove({ name, scope, holder }: Quota) {
    const member = scope === "member" ? (holder ?? undefined) : undefined;
    await api.DELETE("/api/v1/quotas", { params: { query: { name, scope: scope ?? "org", member } } });
    await refresh("quotas");
  }

  const empty = (
    <Empty icon={Gauge} title="Nothing is limited">
      An owner can limit disk, turns and requests, and choose how long records are kept.
    </Empty>
  );
  const add = (
    <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
      Set a quota
    </Button>
  );
  return (
    <Section
      title="All that is set"
      lead="A member’s own quota goes before their team’s, and the team’s before the org’s."
      action={editable && add}
    >
      <PagedRows query={query} empty={empty} more="Show more">
        {(quota) => {
          const title = `${kinds[quota.name].label} for ${whose(quota)}`;
          return (
            <Row key={title} title={title} detail={terms(quota)}>
              {editable && (
                <RemoveButton
                  subject={`the quota “${title}”`}
                  consequence="What a wider scope has set then holds, at once."
                  onRemove={() => remove(quota)}
                />
              )}
            </Row>
          );
        }}
      </PagedRows>
      {adding && <QuotaDialog onClose={() => setAdding(false)} />}
    </Section>
  );
}

function QuotaDialog({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState<Name>("disk_mib");
  const [chosen, setScope] = useState<Scope>("org");
  const scope = name === "audit_days" ? "org" : chosen;

  async function save(entries: Entries) {
    const member = scope === "member" ? entries.text("member") : null;
    await api.PUT("/api/v1/quotas", { body: { name, scope, member, amount: entries.number("amount") } });
    await refresh("quotas", "boxes");
  }

  return (
    <FormDialog title="Set a quota" submit="Save" onSubmit={save} onClose={onClose}>
      <div className="grid grid-cols-2 gap-4">
        <SelectField label="Quota" value={name} onChange={({ target }) => setName(target.value as Name)}>
          <Options of={kinds} />
        </SelectField>
        <SelectField
          label="For"
          value={scope}
          disabled={name === "audit_days"}
          onChange={({ target }) => setScope(target.value as Scope)}
        >
          <option value="org">The org</option>
          <option value="team">This team</option>
          <option value="member">One member</option>
        </SelectField>
      </div>
      {scope === "member" && <TextField label="Member" name="member" required {...verbatim} />}
      <TextField
        label={kinds[name].unit}
        name="amount"
        type="number"
        min={kinds[name].least}
        hint="Leave it empty for no limit, whatever a wider scope has set."
      />
      {deletes(name) && (
        <Note tone="warning">What is older is deleted at once, and cannot be brought back.</Note>
      )}
    </FormDialog>
  );
}
