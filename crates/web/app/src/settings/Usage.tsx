import { useQuery } from "@tanstack/react-query";
import { ChartColumn } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import type { UsageDay } from "../api/types";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Segments } from "../ui/Segments";
import { Section } from "./layout";
import { compact, UsageChart } from "./UsageChart";
import { byDay, type Total, totalOf, totalsBy } from "./usageTotals";

const DAYS = 30;

const scopes = [
  { value: true, label: "Team" },
  { value: false, label: "Only you" },
];

export function Usage() {
  const admin = atLeast(useMe(), "admin");
  const [all, setAll] = useState(admin);
  const usage = useQuery({
    queryKey: ["usage", all],
    queryFn: () => bodyOf(api.GET("/api/v1/usage", { params: { query: { days: DAYS, all } } })),
    staleTime: 0,
  });
  return (
    <Section
      title="Usage"
      lead={`Model calls in the last ${DAYS} days.`}
      action={admin && <Segments label="Whose usage" options={scopes} value={all} onChange={setAll} />}
    >
      <Loaded query={usage}>
        {({ items }) => <Report rows={items} now={usage.dataUpdatedAt} team={all} />}
      </Loaded>
    </Section>
  );
}

function Report({ rows, now, team }: { rows: UsageDay[]; now: number; team: boolean }) {
  if (rows.length === 0) {
    return (
      <Empty icon={ChartColumn} title="No model calls yet">
        Send a message, and its tokens are counted here.
      </Empty>
    );
  }
  const { calls, input, output } = totalOf("all", rows);
  return (
    <>
      <div className="rounded-xl border p-4 sm:p-5">
        <dl className="mb-6 grid grid-cols-3 gap-4">
          {Object.entries({ Calls: calls, "Input tokens": input, "Output tokens": output }).map(
            ([name, value]) => (
              <div key={name}>
                <dt className="text-xs text-muted">{name}</dt>
                <dd className="text-2xl font-semibold tracking-tight">{compact.format(value)}</dd>
              </div>
            ),
          )}
        </dl>
        <UsageChart days={byDay(rows, DAYS, now)} />
      </div>
      <Table subject="Model" totals={totalsBy("model", rows)} />
      {team && <Table subject="Member" totals={totalsBy("member", rows)} />}
      {rows.some((row) => row.estimated) && (
        <p className="text-xs text-muted">Some figures are estimates, as the provider reported no usage.</p>
      )}
    </>
  );
}

function Table({ subject, totals }: { subject: string; totals: Total[] }) {
  return (
    <table className="w-full table-fixed text-right text-sm tabular-nums">
      <thead className="text-xs text-muted">
        <tr className="border-b *:py-2 *:font-medium">
          <th className="w-2/5 text-left">{subject}</th>
          <th>Calls</th>
          <th>Input</th>
          <th>Output</th>
        </tr>
      </thead>
      <tbody>
        {totals.map(({ name, calls, input, output }) => (
          <tr key={name} className="*:py-2">
            <td className="text-left wrap-anywhere">{name}</td>
            <td>{calls.toLocaleString()}</td>
            <td>{input.toLocaleString()}</td>
            <td>{output.toLocaleString()}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
