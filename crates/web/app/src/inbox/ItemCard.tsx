import { clsx } from "clsx";
import {
  AlarmClock,
  AtSign,
  CircleAlert,
  CircleQuestionMark,
  FileText,
  Lightbulb,
  type LucideIcon,
  ShieldCheck,
  Sunrise,
  TriangleAlert,
} from "lucide-react";

import { useMe } from "../account/session";
import { pageOf } from "../chats/queries";
import { Markdown } from "../conversation/Markdown";
import { Foreign } from "../ui/Foreign";
import { capitalise, facts, formatAgo } from "../ui/format";
import { Answers, Handling, runPage, TeamLink } from "./ItemActions";
import type { Item } from "./queries";

const accent = "bg-accent-wash text-accent";
const kinds: Record<Item["kind"], { icon: LucideIcon; tone: string }> = {
  approval: { icon: ShieldCheck, tone: accent },
  reminder: { icon: AlarmClock, tone: accent },
  result: { icon: FileText, tone: "bg-wash text-muted" },
  briefing: { icon: Sunrise, tone: "bg-wash text-muted" },
  mention: { icon: AtSign, tone: accent },
  question: { icon: CircleQuestionMark, tone: accent },
  proposal: { icon: Lightbulb, tone: accent },
  failure: { icon: CircleAlert, tone: "bg-danger-wash text-danger" },
  warning: { icon: TriangleAlert, tone: "bg-warning-wash text-warning" },
};

export function formatDue(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

function when({ state, due_at, changed_at }: Item): string {
  if (state === "waiting" && due_at) return `due ${formatDue(due_at)}`;
  return state === "open" ? formatAgo(changed_at) : `${state} ${formatAgo(changed_at)}`;
}

export function ItemCard({ item, isNew }: { item: Item; isNew: boolean }) {
  const { kind, state, title, agent, team, conversation, place } = item;
  const { icon: Icon, tone } = kinds[kind];
  const isElsewhere = useMe().team !== team;
  const isUnhandled = state === "open" || state === "waiting";
  const page = runPage(item) ?? item.page ?? (place ? pageOf(place) : conversation && `/c/${conversation}`);
  const link = page && (
    <TeamLink team={team} to={page}>
      Open {item.workflow_run ? "the run" : item.page ? "in the workshop" : (place ?? "conversation")}
    </TeamLink>
  );
  return (
    <li aria-label={title} className="flex gap-3 p-3.5 text-sm">
      <span className={clsx("grid size-9 shrink-0 place-items-center rounded-lg", tone)}>
        <Icon />
      </span>
      <div className="flex min-w-0 grow flex-col gap-3">
        <header className="flex items-start gap-3">
          <div className="min-w-0 grow">
            <h2 className="font-medium wrap-anywhere">
              <bdi>{title}</bdi>
            </h2>
            <p className="mt-0.5 text-xs text-muted">
              {facts(capitalise(kind), agent && `from ${agent}`, isElsewhere && `in ${team}`, when(item))}
            </p>
          </div>
          {isNew && <span className={clsx("rounded-full px-2 py-px text-xs", accent)}>New</span>}
        </header>
        <Body item={item} />
        {isUnhandled && kind === "approval" && <Answers item={item} />}
        {isUnhandled && kind !== "approval" && <Handling item={item}>{link}</Handling>}
        {!isUnhandled && link && <div>{link}</div>}
      </div>
    </li>
  );
}

function Body({ item: { kind, body } }: { item: Item }) {
  if (!body) return null;
  if (kind === "result" || kind === "briefing" || kind === "mention") return <Markdown text={body} />;
  if (kind !== "approval") return <p className="whitespace-pre-wrap wrap-anywhere">{body}</p>;
  // It does not scroll by itself, so nobody comes to the buttons without passing all of it.
  return (
    <p className="overflow-hidden rounded-lg bg-sunken px-3 py-2.5 font-mono text-xs/relaxed whitespace-break-spaces wrap-anywhere">
      <Foreign text={body} />
    </p>
  );
}
