import { Coins, Cpu, Globe, KeyRound, Lock, type LucideIcon, Plug, Send, Wrench } from "lucide-react";

import type { components } from "../api/schema";
import { Foreign } from "../ui/Foreign";
import { plural } from "../ui/format";

export type Rights = components["schemas"]["Rights"];

interface Group {
  icon: LucideIcon;
  label: string;
  entries: string[];
}

function groupsOf({ connectors, hosts, secrets, sends, models, tools, budget }: Rights): Group[] {
  const caps = [budget.usd && `$${budget.usd}`, budget.tokens && plural(budget.tokens, "token")];
  return [
    { icon: Plug, label: "Call connectors", entries: connectors },
    { icon: Globe, label: "Reach hosts", entries: hosts },
    { icon: KeyRound, label: "Use secrets", entries: secrets },
    {
      icon: Send,
      label: "Send without asking",
      entries: sends.map(({ method, host, path, secret }) => `${method} ${host}${path} with ${secret}`),
    },
    { icon: Cpu, label: "Ask models", entries: models },
    { icon: Wrench, label: "Offer the agent tools", entries: tools },
    { icon: Coins, label: "Spend in one run", entries: caps.filter((cap) => typeof cap === "string") },
  ];
}

/** All that a box of its own may use. What is not in `earlier` is marked as new. */
export function RightsList({ rights, earlier }: { rights: Rights; earlier?: Rights }) {
  const before = earlier && groupsOf(earlier);
  const groups = groupsOf(rights)
    .map((group, place) => ({ ...group, known: before?.[place]?.entries ?? group.entries }))
    .filter(({ entries }) => entries.length > 0);
  return (
    <ul aria-label="Rights" className="divide-y rounded-xl border text-sm">
      {groups.map(({ icon: Icon, label, entries, known }) => (
        <li key={label} aria-label={label} className="flex flex-wrap items-start gap-x-3 gap-y-1.5 px-4 py-3">
          <span className="flex w-48 items-center gap-2.5 font-medium">
            <Icon className="text-muted" />
            {label}
          </span>
          <span className="flex min-w-0 grow basis-56 flex-wrap gap-1.5">
            {entries.map((entry) => (
              <span key={entry} className="rounded-md bg-wash px-1.5 py-0.5 font-mono text-xs wrap-anywhere">
                <Foreign text={entry} />
                {!known.includes(entry) && <b className="ml-1.5 font-sans text-warning">New</b>}
              </span>
            ))}
          </span>
        </li>
      ))}
      <li className="flex gap-2.5 px-4 py-3 text-muted">
        <Lock className="mt-0.5" />
        {groups.length > 0
          ? "Nothing else. It has none of your files, memory or conversations."
          : "None. It runs in an empty box with no way out."}
      </li>
    </ul>
  );
}
