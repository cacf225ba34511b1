import { keepPreviousData, useInfiniteQuery, useMutation, useQuery } from "@tanstack/react-query";
import { Ban, Check, Footprints, Undo2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { rulesQuery } from "../api/queries";
import type { EgressRule, Visit } from "../api/types";
import { RuleDialog } from "../internet/RuleDialog";
import { AgentFilter } from "../scopes/fields";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { facts, formatAgo, formatHost, formatMoment } from "../ui/format";
import { Row, Section } from "../ui/layout";
import { Menu } from "../ui/Menu";
import { SearchField } from "../ui/SearchField";
import { byCursor, PagedRows } from "./PagedRows";

const POLL_MS = 5_000;

export function Activity() {
  const [agent, setAgent] = useState<string>();
  const [q, setQ] = useState("");
  const visits = useInfiniteQuery({
    queryKey: ["activity", agent, q],
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(api.GET("/api/v1/activity", { params: { query: { agent, q: q || undefined, cursor } } })),
    placeholderData: keepPreviousData,
    // Someone who has gone back to older visits is reading, not watching.
    refetchInterval: ({ state }) => (state.data?.pages.length === 1 ? POLL_MS : false),
    ...byCursor,
  });

  const empty = (
    <Empty icon={Footprints} title={q || agent ? "Nothing matches" : "Your agents have been nowhere yet"}>
      {q || agent
        ? "Try a part of the host’s name, or another agent."
        : "Ask one to fetch a page, and the visit is listed here."}
    </Empty>
  );
  return (
    <Section
      title="Activity"
      lead="Where your agents went, and where they were refused. Hosts are recorded; paths and contents are not."
    >
      <div className="flex flex-wrap gap-2">
        <SearchField label="Search hosts" onSearch={setQ} />
        <AgentFilter any="Every agent" value={agent} onChange={setAgent} />
      </div>
      <PagedRows query={visits} empty={empty}>
        {(visit) => <VisitRow key={visit.id} visit={visit} />}
      </PagedRows>
    </Section>
  );
}

function VisitRow({ visit }: { visit: Visit }) {
  const { data: rules = [] } = useQuery(rulesQuery);
  const [effect, setEffect] = useState<EgressRule["effect"]>();
  const host = formatHost(visit.host, visit.port);
  // A block wins over any rule that allows, so the way to allow such a host is to remove the block.
  const block = rules.find(
    (rule) =>
      rule.effect === "deny" &&
      rule.editable &&
      rule.host === host &&
      !rule.path &&
      rule.methods.length === 0,
  );
  const unblocking = useMutation({
    mutationFn: (rule: string) => api.DELETE("/api/v1/egress/rules/{rule}", { params: { path: { rule } } }),
    onSuccess: () => refresh("egress"),
  });

  const detail = (
    <>
      <time dateTime={visit.at} title={formatMoment(visit.at)}>
        {formatAgo(visit.at)}
      </time>
      {" · "}
      {facts(
        visit.connector ? `${visit.agent}’s connector ${visit.connector}` : visit.agent,
        visit.reason,
        visit.count > 1 && `${visit.count.toLocaleString()} times`,
        visit.secrets.length > 0 && `sent ${visit.secrets.join(", ")}`,
      )}
      <div className="mt-2 text-ink empty:hidden">
        <FailureNote error={unblocking.error} />
      </div>
    </>
  );
  // What a box does beyond the visits that it may cause is only counted.
  if (!visit.host) return <Row title="More hosts than are listed" detail={detail} />;
  return (
    <Row
      title={host}
      badges={[
        !visit.allowed && { text: "Refused", tone: "danger" },
        Boolean(block) && { text: "Now blocked", tone: "plain" },
      ]}
      detail={detail}
    >
      <Menu
        label={`Actions for ${host}`}
        actions={
          block
            ? [{ label: "Unblock", icon: Undo2, run: () => unblocking.mutate(block.id) }]
            : [
                !visit.connector && { label: "Allow", icon: Check, run: () => setEffect("allow") },
                { label: "Block", icon: Ban, destroys: true, run: () => setEffect("deny") },
              ]
        }
      />
      {effect && <RuleDialog initial={{ effect, host }} onClose={() => setEffect(undefined)} />}
    </Row>
  );
}
