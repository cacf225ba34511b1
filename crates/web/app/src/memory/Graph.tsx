import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { clsx } from "clsx";
import { Waypoints } from "lucide-react";
import { useId, useMemo } from "react";

import { api, bodyOf } from "../api/client";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { layOut, type Point } from "./layout";
import { fieldsOf, type MemoryGraph, type Place, sameName } from "./queries";

const LABEL_CHARACTERS = 18;

/** How far an edge stops short of a node's centre. */
const GAP = 11;

/** Smaller than this, names cannot be read, so the picture scrolls instead. */
const LEAST_SCALE = 0.7;

/** Keeps a text readable where it crosses an edge. */
const halo = "stroke-sunken stroke-4 [paint-order:stroke] [stroke-linejoin:round]";

export function Graph({ place = "", about }: { place?: Place; about?: string }) {
  const graph = useQuery({
    queryKey: ["memories", "graph", place, about],
    queryFn: () =>
      bodyOf(api.GET("/api/v1/memories/graph", { params: { query: { ...fieldsOf(place), about } } })),
    staleTime: 0,
  });
  return (
    <Loaded query={graph}>
      {(data) =>
        data.nodes.length > 0 ? (
          <Picture graph={data} about={about} />
        ) : (
          <Empty icon={Waypoints} title="Nothing to draw yet">
            Add a fact, or link one note to another by writing its title in [[double brackets]].
          </Empty>
        )
      }
    </Loaded>
  );
}

function Picture({ graph: { nodes, edges, truncated }, about }: { graph: MemoryGraph; about?: string }) {
  const { points, width, height } = useMemo(() => layOut(nodes.length, edges), [nodes, edges]);
  const arrow = useId();
  const at = (index: number) => points[index] ?? { x: 0, y: 0 };
  const pairs = edges.map(({ from, to }) => `${Math.min(from, to)} ${Math.max(from, to)}`);
  return (
    <figure className="flex flex-col gap-2">
      <div ref={scrollToMiddle} className="overflow-x-auto rounded-xl border bg-sunken p-3">
        <svg
          role="group"
          aria-label="Graph"
          viewBox={`0 0 ${width} ${height}`}
          className="mx-auto text-xs"
          style={{ maxWidth: width * 1.1, minWidth: width * LEAST_SCALE }}
          textAnchor="middle"
        >
          <marker id={arrow} markerWidth="7" markerHeight="7" refX="5" refY="3.5" orient="auto">
            <path d="M0 0.5 6 3.5 0 6.5z" className="fill-muted" />
          </marker>
          {edges.map(({ from, to, relation }, index) => (
            <line
              key={index}
              {...between(at(from), at(to))}
              markerEnd={`url(#${arrow})`}
              strokeDasharray={relation ? undefined : "3 4"}
              className="stroke-muted/60"
            />
          ))}
          {edges.map(({ from, to, relation }, index) => {
            // Several facts may join the same two names. Their relations stand one below the other.
            const row = pairs.slice(0, index).filter((pair) => pair === pairs[index]).length;
            const [x, y] = [(at(from).x + at(to).x) / 2, (at(from).y + at(to).y) / 2 + 4 + row * 13];
            return (
              relation && (
                <text key={index} x={x} y={y} className={clsx(halo, "fill-muted text-[0.6875rem]")}>
                  {shortened(relation)}
                </text>
              )
            );
          })}
          {nodes.map(({ name, note }, index) => (
            <Link key={name} to="/memory" search={{ about: name }} className="group">
              <title>{name}</title>
              <g transform={`translate(${at(index).x} ${at(index).y})`}>
                <rect x="-22" y="-16" width="44" height="44" fillOpacity="0" />
                <circle
                  r={about && sameName(name, about) ? 9 : 6}
                  className={clsx("stroke-accent stroke-2", note ? "fill-accent" : "fill-page")}
                />
                <text y="23" className={clsx(halo, "fill-ink font-medium group-hover:fill-accent")}>
                  {shortened(name)}
                </text>
              </g>
            </Link>
          ))}
        </svg>
      </div>
      <figcaption className="text-xs/normal text-muted">
        A filled dot has a note. A solid line is a fact, and a dashed one a link.
        {truncated && " There is more than fits: choose a name to see what is around it."}
      </figcaption>
    </figure>
  );
}

function scrollToMiddle(frame: HTMLElement | null) {
  frame?.scrollTo({ left: (frame.scrollWidth - frame.clientWidth) / 2 });
}

function between(from: Point, to: Point) {
  const part = GAP / Math.hypot(to.x - from.x, to.y - from.y);
  const [dx, dy] = [(to.x - from.x) * part, (to.y - from.y) * part];
  return { x1: from.x + dx, y1: from.y + dy, x2: to.x - dx, y2: to.y - dy };
}

function shortened(text: string) {
  const characters = Array.from(text);
  return characters.length > LABEL_CHARACTERS
    ? `${characters.slice(0, LABEL_CHARACTERS - 1).join("")}…`
    : text;
}
