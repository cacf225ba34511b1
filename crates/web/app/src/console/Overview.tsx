import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";

import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import type { TeamOverview } from "../api/types";
import { compact, facts, formatBytes, formatDollars, plural } from "../ui/format";
import { Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";

const POLL_MS = 10_000;

export function Overview() {
  const { team } = useMe();
  const overview = useQuery({
    queryKey: ["overview"],
    queryFn: () => bodyOf(api.GET("/api/v1/overview")),
    staleTime: 0,
    refetchInterval: POLL_MS,
  });
  return (
    <Section title="Overview" lead={`How the team ${team} is doing. Admins see counts, and never content.`}>
      <Loaded query={overview}>{(data) => <Tiles {...data} />}</Loaded>
    </Section>
  );
}

function Tiles({ trouble, disk, today, last_30_days: month, ...team }: TeamOverview) {
  const spent = ({ tokens, cost }: typeof today) => ({
    figure: `${compact.format(tokens)} tokens`,
    detail: cost > 0 ? formatDollars(cost) : "No priced calls",
  });
  return (
    <>
      {trouble && <Note tone="warning">No box can start. {trouble}</Note>}
      {disk && disk.free_bytes < 4 * disk.reserve_bytes && (
        <Note tone="warning">
          The server’s disk is nearly full. Below {formatBytes(disk.reserve_bytes)}, every box is stopped.
        </Note>
      )}
      <ul className="grid grid-cols-2 gap-3 sm:grid-cols-3">
        <Tile
          label="Members"
          section="members"
          figure={team.members.toLocaleString()}
          detail={team.invited > 0 ? `${team.invited.toLocaleString()} yet to join` : "All have joined"}
        />
        <Tile
          label="Running boxes"
          section="boxes"
          figure={team.running_boxes?.toLocaleString() ?? "Unknown"}
          detail={facts(
            `of ${team.boxes.toLocaleString()}`,
            !!team.hibernated_boxes && `${team.hibernated_boxes.toLocaleString()} hibernated`,
            team.memory_bytes !== null && formatBytes(team.memory_bytes),
          )}
        />
        <Tile
          label="Agents"
          section="agents"
          figure={team.agents.toLocaleString()}
          detail={`${plural(team.running_turns, "turn")} running`}
        />
        <Tile label="Today" section="usage" {...spent(today)} />
        <Tile label="Last 30 days" section="usage" {...spent(month)} />
        {disk && (
          <Tile
            label="Free disk"
            section="quotas"
            figure={formatBytes(disk.free_bytes)}
            detail={`of ${formatBytes(disk.total_bytes)} on the server`}
          />
        )}
      </ul>
    </>
  );
}

function Tile({ label, section, figure, detail }: Record<"label" | "section" | "figure" | "detail", string>) {
  return (
    <li aria-label={label} className="relative rounded-xl border p-4 hover:bg-wash">
      <Link
        to="/settings/$section"
        params={{ section }}
        className="text-sm text-muted after:absolute after:inset-0"
      >
        {label}
      </Link>
      <p className="mt-1 text-xl font-semibold tracking-tight tabular-nums">{figure}</p>
      <p className="mt-0.5 text-[0.8125rem]/normal text-muted">{detail}</p>
    </li>
  );
}
