import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Box, Eraser, History, Moon, RotateCw, Undo2 } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Failure } from "../api/failure";
import type { BoxAction, BoxInfo } from "../api/types";
import { Checkpoints } from "../checkpoints/Checkpoints";
import { byCursor, PagedRows } from "../records/PagedRows";
import { Row, Section } from "../settings/layout";
import { Button } from "../ui/Button";
import { Confirm, Dialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { Checkbox } from "../ui/Field";
import { capitalise, plural } from "../ui/format";
import { Menu } from "../ui/Menu";
import { SearchField } from "../ui/SearchField";
import { Segments } from "../ui/Segments";
import { describeUse, diskBadge } from "./boxUse";
import { holderName } from "./holders";

const POLL_MS = 5_000;
const BOXES_IN_A_REQUEST = 200;

const STATES = [
  { value: undefined, label: "All" },
  { value: "running", label: "Running" },
  { value: "hibernated", label: "Hibernated" },
  { value: "stopped", label: "Stopped" },
] as const;

const consequences: Record<BoxAction, string> = {
  hibernate:
    "All that runs there is frozen, and goes on when the box is next used. Where the server cannot freeze a box, it stops instead.",
  stop: "All that runs there ends, a turn or a terminal too. Files stay.",
  restart: "All that runs there ends, and it starts with its agent’s present limits. Files stay.",
  reset_system: "All that was installed or changed outside the home is deleted for good. The home stays.",
  reset: "Every file there is deleted for good. Conversations, memory, rooms and checkpoints stay.",
};

const verbOf = (action: BoxAction) => (action === "reset_system" ? "Reset" : capitalise(action));

type Ask = (action: BoxAction, boxes: BoxInfo[]) => void;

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
      {asked && (
        <Confirm
          title={`${verbOf(asked.action)} ${asked.action === "reset_system" ? "the system in " : ""}${nameOf(asked.boxes)}?`}
          description={consequences[asked.action]}
          action={verbOf(asked.action)}
          onConfirm={() => act(asked.action, asked.boxes).then(() => tick([]))}
          onClose={() => setAsked(undefined)}
        />
      )}
    </Section>
  );
}

function titleOf({ kind, member, agent }: BoxInfo) {
  if (kind === "own") return `${member} with ${agent}`;
  if (kind === "shared") return `${capitalise(holderName(member))} with ${agent}`;
  return `${kind === "rooms" ? "Files" : "Workbench"} of ${holderName(member)}`;
}

function nameOf(boxes: BoxInfo[]) {
  const [only] = boxes;
  if (!only || boxes.length > 1) return plural(boxes.length, "box", "boxes");
  const holder = holderName(only.member);
  return only.kind === "workbench" ? `the workbench of ${holder}` : `the box of ${holder} with ${only.agent}`;
}

async function act(action: BoxAction, boxes: BoxInfo[]) {
  const failures: string[] = [];
  for (let from = 0; from < boxes.length; from += BOXES_IN_A_REQUEST) {
    const ids = boxes.slice(from, from + BOXES_IN_A_REQUEST).map(({ id }) => id);
    const { items } = await bodyOf(api.POST("/api/v1/box-actions", { body: { action, boxes: ids } }));
    failures.push(...items.flatMap(({ failure }) => failure ?? []));
  }
  await refresh("boxes");
  const [first] = failures;
  if (first) throw new Failure(`It failed for ${plural(failures.length, "box", "boxes")}.`, first);
}

interface BoxRowProps {
  box: BoxInfo;
  ask: Ask;
  isTicked: boolean;
  onTick?: (on: boolean) => void;
}

function BoxRow({ box, ask, isTicked, onTick }: BoxRowProps) {
  const name = titleOf(box);
  const mayWorkThere = useMe().name === box.member || box.kind !== "own";
  const [showsCheckpoints, setShowsCheckpoints] = useState(false);
  // It never runs, and its files go only with their rooms.
  if (box.kind === "rooms") return <Row title={name} badges={[diskBadge(box)]} detail={describeUse(box)} />;
  const running = box.state === "running";
  const stopped = box.state === "stopped";
  const tick = onTick && (
    <input
      type="checkbox"
      aria-label={`Select ${name}`}
      className="mr-1 size-4 shrink-0"
      checked={isTicked}
      onChange={({ target }) => onTick(target.checked)}
    />
  );
  return (
    <Row title={name} badges={[running && "Running", diskBadge(box)]} detail={describeUse(box)} before={tick}>
      {!stopped && <Button onClick={() => ask("stop", [box])}>Stop</Button>}
      <Menu
        label={`Actions for ${name}`}
        actions={[
          running && { label: "Hibernate", icon: Moon, run: () => ask("hibernate", [box]) },
          !stopped && { label: "Restart", icon: RotateCw, run: () => ask("restart", [box]) },
          mayWorkThere && { label: "Checkpoints", icon: History, run: () => setShowsCheckpoints(true) },
          box.has_overlay && {
            label: "Reset system",
            icon: Undo2,
            destroys: true,
            run: () => ask("reset_system", [box]),
          },
          { label: "Reset", icon: Eraser, destroys: true, run: () => ask("reset", [box]) },
        ]}
      />
      {showsCheckpoints && (
        <Dialog wide title={`Checkpoints of ${nameOf([box])}`} onClose={() => setShowsCheckpoints(false)}>
          <Checkpoints which={{ box_id: box.id }} />
        </Dialog>
      )}
    </Row>
  );
}
