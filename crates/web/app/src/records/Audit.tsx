import { keepPreviousData, useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { Download, ScrollText, ShieldCheck } from "lucide-react";
import { useState } from "react";

import { api, bodyOf } from "../api/client";
import { Failure } from "../api/failure";
import type { AuditEvent, AuditVerification } from "../api/types";
import { MemberField } from "../orgs/MemberField";
import { Button, buttonStyle } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { Options, SelectField, TextField } from "../ui/Field";
import { Foreign } from "../ui/Foreign";
import { formatMoment, plural } from "../ui/format";
import { Section } from "../ui/layout";
import { Note } from "../ui/Note";
import { SearchField } from "../ui/SearchField";
import { type AuditFilters, auditQuery, NO_FILTERS } from "./auditFilters";
import { byCursor, PagedRows } from "./PagedRows";

/** By how their actions begin. */
const subjects = {
  "session.": "Sign-ins",
  "member.": "Members",
  "team.": "Teams",
  "org.": "Orgs",
  "token.": "API tokens",
  "agent.": "Agents",
  "config.": "Rollbacks and applied files",
  "provider.": "Providers",
  "egress.": "Internet",
  "opening.": "Private addresses",
  "secret.": "Secrets",
  "connector.": "Connectors",
  "policy.": "Policies",
  "approval.": "Approvals",
  "budget.": "Budgets",
};

const formats = { csv: "CSV", jsonl: "JSON Lines" };

export function Audit() {
  const [filters, setFilters] = useState(NO_FILTERS);
  const query = auditQuery(filters);
  const events = useInfiniteQuery({
    queryKey: ["audit", query],
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(api.GET("/api/v1/audit", { params: { query: { ...query, cursor } } })),
    placeholderData: keepPreviousData,
    ...byCursor,
  });
  const verifying = useMutation({ mutationFn: () => bodyOf(api.POST("/api/v1/audit/verification")) });

  const empty = (
    <Empty icon={ScrollText} title="Nothing matches">
      Try fewer words or a longer time.
    </Empty>
  );
  return (
    <Section
      title="Audit log"
      lead="Who did what. The entries are signed in a chain, so none can be changed or removed unnoticed."
      action={
        <Button icon={ShieldCheck} busy={verifying.isPending} onClick={() => verifying.mutate()}>
          Verify
        </Button>
      }
    >
      <FailureNote error={verifying.error} />
      {verifying.data && <Verdict verification={verifying.data} />}
      <div className="flex flex-wrap gap-2">
        <SearchField label="Search the log" onSearch={(q) => setFilters((old) => ({ ...old, q }))} />
        <div className="flex">
          {Object.entries(formats).map(([format, label]) => (
            <a
              key={format}
              download
              href={`/api/v1/audit/export?${new URLSearchParams({ ...query, format })}`}
              aria-label={`Export as ${label}`}
              className={buttonStyle("quiet")}
            >
              <Download />
              {label}
            </a>
          ))}
        </div>
      </div>
      <Filters filters={filters} onChange={setFilters} />
      <PagedRows query={events} empty={empty}>
        {(event) => <EventRow key={event.id} event={event} />}
      </PagedRows>
    </Section>
  );
}

function Verdict({ verification: { rows, problem } }: { verification: AuditVerification }) {
  if (problem) return <FailureNote error={new Failure(problem.cause, problem.remedy)} />;
  return (
    <Note tone="good">
      The log is intact: {plural(rows, "row")} checked, and none changed, moved or removed.
    </Note>
  );
}

function Filters({
  filters,
  onChange,
}: {
  filters: AuditFilters;
  onChange: (filters: AuditFilters) => void;
}) {
  const bound = (name: keyof AuditFilters) => ({
    value: filters[name],
    onChange: ({ target }: { target: { value: string } }) => onChange({ ...filters, [name]: target.value }),
  });
  return (
    <div className="-mt-2 grid grid-cols-2 gap-x-2 gap-y-3 sm:grid-cols-4">
      <SelectField label="What" {...bound("action")}>
        <option value="">Everything</option>
        <Options of={subjects} />
      </SelectField>
      <MemberField label="Who" placeholder="Anyone" wholeOrg withBoxes {...bound("actor")} />
      <TextField label="From" type="date" max="9999-01-01" {...bound("from")} />
      <TextField label="To" type="date" max="9999-01-01" {...bound("to")} />
    </div>
  );
}

function EventRow({ event: { at, actor, action, subject, detail } }: { event: AuditEvent }) {
  return (
    <li aria-label={action} className="px-4 py-2.5 text-sm wrap-anywhere">
      <p className="flex flex-wrap items-baseline gap-x-2.5">
        <code className="text-xs text-accent">{action}</code>
        <span className="min-w-0 font-medium">
          <Foreign text={subject} />
        </span>
      </p>
      <p className="mt-0.5 text-[0.8125rem]/normal text-muted">
        <time dateTime={at}>{formatMoment(at)}</time> · <Foreign text={actor} />
        {detail && (
          <>
            {" · "}
            <Foreign text={detail} />
          </>
        )}
      </p>
    </li>
  );
}
