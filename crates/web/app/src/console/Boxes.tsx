import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Box } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import type { BoxAction, BoxInfo } from "../api/types";
import { byCursor, PagedRows } from "../records/PagedRows";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Checkbox } from "../ui/Field";
import { capitalise } from "../ui/format";
import { Section } from "../ui/layout";
import { SearchField } from "../ui/SearchField";
import { Segments } from "../ui/Segments";
import { type Ask, BoxActionDialog } from "./BoxActionDialog";
import { BoxRow } from "./BoxRow";

const POLL_MS = 5_000;

const STATES = [
  { value: undefined, label: "All" },
  { value: "running", label: "Running" },
  { value: "hibernated", label: "Hibernated" },
  { value: "stopped", label: "Stopped" },
] as const;

export function Boxes() {
  const all = atLeast(useMe(), "admin");
  const [q, setQ] = useState("");
  const [state, setState] = useState<BoxInfo["state"]>();
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const [asked, setAsked] = useState<{ action: BoxAction; boxes: BoxInfo[] }>();
  const query = useInfiniteQuery({
    ...byCursor,
    queryKey: ["boxes", all, q, state],
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(api.GET("/api/v1/boxes", { params: { query: { all, q, state, cursor } } })),
    placeholderData: keepPreviousData,
    refetchInterval: POLL_MS,
  });

  // Only what is in view can be acted on, so a search never hides a box that is about to be reset.
  const shown = query.data?.pages.flatMap(({ items }) => items).filter(({ kind }) => kind !== "rooms") ?? [];
  const chosen = shown.filter(({ id }) => ticked.has(id));
  const tick = (boxes: BoxInfo[]) => setTicked(new Set(boxes.map(({ id }) => id)));
  const ask: Ask = (action, boxes) => setAsked({ action, boxes });

  const empty = (
    <Empty icon={Box} title={q || state ? "No such box" : "No boxes yet"}>
      {q || state
        ? "Try another name, or show all."
        : "One starts when you send a message, or open the files or the terminal."}
    </Empty>
  );
  return (
    <Section
      title="Boxes"
      lead={`${all ? "The team’s" : "Your"} machines. A box starts when it is needed, hibernates when it is idle, and keeps its files when it stops.`}
    >
      {all && (
        <div className="flex flex-wrap items-center gap-3">
          <SearchField label="Search by member or agent" onSearch={setQ} />
          <Segments label="State" options={STATES} value={state} onChange={setState} />
        </div>
      )}
      {all && shown.length > 0 && (
        <div className="flex min-h-10 flex-wrap items-center gap-2 pl-4">
          <div className="grow">
            <Checkbox
              label={chosen.length > 0 ? `${chosen.length} selected` : "Select all shown"}
              checked={chosen.length === shown.length}
              onChange={({ target }) => tick(target.checked ? shown : [])}
            />
          </div>
          {chosen.length > 0 &&
            (["hibernate", "stop", "restart", "reset"] as const).map((action) => (
              <Button
                key={action}
                aria-label={`${capitalise(action)} selected`}
                onClick={() => ask(action, chosen)}
              >
                {capitalise(action)}
              </Button>
            ))}
        </div>
      )}
      <PagedRows query={query} empty={empty} more="Show more">
        {(box) => (
          <BoxRow
            key={box.id}
            box={box}
            ask={ask}
            isTicked={ticked.has(box.id)}
            onTick={all ? (on) => tick(on ? [...chosen, box] : chosen.filter((it) => it !== box)) : undefined}
          />
        )}
      </PagedRows>
      {asked && <BoxActionDialog {...asked} onDone={() => tick([])} onClose={() => setAsked(undefined)} />}
    </Section>
  );
}
