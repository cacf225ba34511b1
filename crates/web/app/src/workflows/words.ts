import { Bot, type LucideIcon, Plug, ShieldCheck, SquareTerminal } from "lucide-react";

import { formatDollars, plural } from "../ui/format";
import type { Badge } from "../ui/layout";
import type { Run, StepRun, Version } from "./queries";

export const runBadges = {
  queued: { text: "Queued", tone: "plain" },
  running: { text: "Running", tone: "accent" },
  waiting: { text: "Needs you", tone: "warning" },
  succeeded: { text: "Succeeded", tone: "accent" },
  skipped: { text: "Skipped", tone: "plain" },
  refused: { text: "Refused", tone: "plain" },
  cancelled: { text: "Stopped", tone: "plain" },
  failed: { text: "Failed", tone: "danger" },
} as const satisfies Record<Run["state"], Badge>;

export const stepBadges: Record<StepRun["state"], Badge | false> = {
  pending: false,
  running: runBadges.running,
  waiting: runBadges.waiting,
  retrying: { text: "Will be tried again", tone: "warning" },
  cut_off: { text: "Cut off", tone: "warning" },
  done: { text: "Done", tone: "accent" },
  skipped: runBadges.skipped,
  refused: { text: "Refused", tone: "danger" },
  cancelled: runBadges.cancelled,
  failed: runBadges.failed,
};

export const stepIcons: Record<StepRun["kind"], LucideIcon> = {
  script: SquareTerminal,
  connector: Plug,
  prompt: Bot,
  approval: ShieldCheck,
};

export const sources: Record<Run["source"], string> = {
  hand: "Started by you",
  schedule: "Started by a schedule",
  conversation: "Started by your agent",
  trigger: "Started by a trigger",
};

export const origins: Record<Version["origin"], string> = {
  member: "Written by you",
  builder: "Written by the Builder",
  optimizer: "Changed by the Optimizer",
};

/** Nothing until it has ended. */
export function took({ started_at, ended_at }: Pick<Run, "started_at" | "ended_at">) {
  if (!started_at || !ended_at) return undefined;
  const seconds = (Date.parse(ended_at) - Date.parse(started_at)) / 1000;
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export function spent({ tokens, cost }: Pick<StepRun, "tokens" | "cost">) {
  return tokens > 0 && plural(tokens, "token") + (cost ? `, ${formatDollars(cost)}` : "");
}
