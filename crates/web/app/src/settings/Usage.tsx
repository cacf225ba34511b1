import { useQuery } from "@tanstack/react-query";
import { ChartColumn } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import { budgetsQuery } from "../api/queries";
import type { UsageDay } from "../api/types";
import { CapRow } from "../budgets/CapRow";
import { Empty } from "../ui/Empty";
import { compact, formatDollars } from "../ui/format";
import { Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Segments } from "../ui/Segments";
import { UsageChart } from "./UsageChart";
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
  const { data: caps = [] } = useQuery({ ...budgetsQuery(all), staleTime: 0 });
  return (
    <>
      <Section
        title="Usage"
        lead={`Model calls in the last ${DAYS} days.`}
        action={admin && <Segments label="Whose usage" options={scopes} value={all} onChange={setAll} />}
      >
        <Loaded query={usage}>
          {({ items }) => <Report rows={items} now={usage.dataUpdatedAt} team={all} />}
        </Loaded>
      </Section>
      {caps.length > 0 && (
        <Section title="Caps" lead="How much of each is used. They are set under Budgets.">
          <Rows>
            {caps.map((budget) => (
              <CapRow key={budget.id} budget={budget} />
            ))}
          </Rows>
        </Section>
      )}
    </>
  );
}

function formatCost(cost: number | null) {
  return cost === null ? "–" : formatDollars(cost);
}

function Report({ rows, now, team }: { rows: UsageDay[]; now: number; team: boolean }) {
  if (rows.length === 0) {
    return (
      <Empty icon={ChartColumn} title="No model calls yet">
        Send a message, and its tokens are counted here.
      </Empty>
    );
  }
  const { calls, input, output, cost } = totalOf("all", rows);
  const days = byDay(rows, DAYS, now);
  const figures = {
    Calls: compact.format(calls),
    "Input tokens": compact.format(input),
    "Output tokens": compact.format(output),
    Cost: formatCost(cost),
  };
  return (
    <>
      <div className="flex flex-col gap-6 rounded-xl border p-4 sm:p-5">
        <dl className="grid grid-cols-2 gap-4 sm:grid-cols-4">
          {Object.entries(figures).map(([name, value]) => (
            <div key={name}>
              <dt className="text-xs text-muted">{name}</dt>
              <dd className="text-2xl font-semibold tracking-tight">{value}</dd>
            </div>
          ))}
        </dl>
        <UsageChart days={days} measure="tokens" />
        {cost !== null && <UsageChart days={days} measure="cost" />}
      </div>
      <Table subject="Model" totals={totalsBy("model", rows)} />
      {team && <Table subject="Member" totals={totalsBy("member", rows)} />}
      {rows.some((row) => row.cost === null) && (
        <p className="text-xs text-muted">
          The cost leaves out calls to models that had no price. An owner sets prices under Budgets.
        </p>
      )}
      {rows.some((row) => row.estimated) && (
        <p className="text-xs text-muted">Some figures are estimates, as the provider reported no usage.</p>
      )}
    </>
  );
}

function Table({ subject, totals }: { subject: string; totals: Total[] }) {
  return (
    <table className="w-full text-right text-sm tabular-nums sm:table-fixed">
      <thead className="text-xs text-muted">
        <tr className="border-b *:py-2 *:font-medium">
          <th className="w-1/3 text-left">{subject}</th>
          <th>Calls</th>
          <th>Input</th>
          <th>Output</th>
          <th>Cost</th>
        </tr>
      </thead>
      <tbody>
        {totals.map(({ name, calls, input, output, cost }) => (
          <tr key={name} className="*:py-2 *:not-first:pl-3">
            <td className="text-left wrap-anywhere">{name}</td>
            <td>{calls.toLocaleString()}</td>
            <td title={input.toLocaleString()}>{compact.format(input)}</td>
            <td title={output.toLocaleString()}>{compact.format(output)}</td>
            <td>{formatCost(cost)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
