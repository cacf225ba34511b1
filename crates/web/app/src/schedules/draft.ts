// A schedule's timing as the form holds it. Most people never see a cron expression.
import type { Timing } from "./queries";

const UNIT_MINUTES = { days: 1440, hours: 60, minutes: 1 };

export interface Draft {
  repeat: "daily" | "weekdays" | "weekly" | "monthly" | "interval" | "once" | "cron";
  /** `HH:MM`. */
  time: string;
  /** As cron counts, from 0 for Sunday. */
  weekday: string;
  day: string;
  count: string;
  unit: keyof typeof UNIT_MINUTES;
  /** `YYYY-MM-DDTHH:MM`, in the schedule's zone. */
  at: string;
  cron: string;
}

export const blankDraft: Draft = {
  repeat: "daily",
  time: "09:00",
  weekday: "1",
  day: "1",
  count: "6",
  unit: "hours",
  at: "",
  cron: "0 9 * * 1-5",
};

/** Undefined while a field is empty. */
export function toTiming({ repeat, time, weekday, day, count, unit, at, cron }: Draft): Timing | undefined {
  if (repeat === "cron") return cron.trim() ? { cron } : undefined;
  if (repeat === "once") return at ? { at } : undefined;
  if (repeat === "interval")
    return /^\d{1,6}$/.test(count) ? { every_minutes: Number(count) * UNIT_MINUTES[unit] } : undefined;
  const days = { daily: "* * *", weekdays: "* * 1-5", weekly: `* * ${weekday}`, monthly: `${day} * *` };
  return time ? { cron: `${time.split(":", 2).map(Number).reverse().join(" ")} ${days[repeat]}` } : undefined;
}

export function toDraft(timing: Timing): Draft {
  if ("at" in timing) return { ...blankDraft, repeat: "once", at: timing.at.slice(0, 16) };
  if ("every_minutes" in timing) {
    const unit =
      (["days", "hours"] as const).find((it) => timing.every_minutes % UNIT_MINUTES[it] === 0) ?? "minutes";
    return {
      ...blankDraft,
      repeat: "interval",
      unit,
      count: String(timing.every_minutes / UNIT_MINUTES[unit]),
    };
  }
  const { cron } = timing;
  const [, minute, hour, day, weekday] =
    /^(\d+) (\d+) (\*|1?\d|2[0-8]|L) \* (\*|[0-6]|1-5)$/.exec(cron) ?? [];
  if (!minute || !hour || !day || !weekday || (day !== "*" && weekday !== "*"))
    return { ...blankDraft, repeat: "cron", cron };
  const draft = { ...blankDraft, cron, time: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` };
  if (day !== "*") return { ...draft, repeat: "monthly", day };
  if (weekday === "*") return draft;
  return weekday === "1-5" ? { ...draft, repeat: "weekdays" } : { ...draft, repeat: "weekly", weekday };
}
