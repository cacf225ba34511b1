import type { Badge } from "../ui/layout";
import type { Run, Schedule } from "./queries";

export const runBadges = {
  queued: { text: "Waiting", tone: "plain" },
  running: { text: "Running", tone: "accent" },
  waiting: { text: "Needs you", tone: "warning" },
  delivered: { text: "Sent to your inbox", tone: "accent" },
  silent: { text: "Nothing to say", tone: "plain" },
  skipped: { text: "Skipped", tone: "plain" },
  cancelled: { text: "Stopped", tone: "plain" },
  interrupted: { text: "Cut off", tone: "warning" },
  failed: { text: "Failed", tone: "danger" },
} as const satisfies Record<Run["state"], Badge>;

export const stateBadges: Record<Schedule["state"], Badge | false> = {
  active: false,
  paused: { text: "Paused", tone: "plain" },
  failed: { text: "Paused after failures", tone: "danger" },
  finished: { text: "Finished", tone: "plain" },
};

const MOMENT = {
  weekday: "short",
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
} as const;

export function formatInZone(time: string, timeZone: string): string {
  try {
    return new Date(time).toLocaleString(undefined, { ...MOMENT, timeZone });
  } catch {
    // The server knows a zone that this browser does not.
    return new Date(time).toLocaleString(undefined, { ...MOMENT, timeZoneName: "short" });
  }
}
