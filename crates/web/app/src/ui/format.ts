const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function formatBytes(bytes: number): string {
  let [value, unit] = [bytes, 0];
  for (; value >= 1024 && unit < BYTE_UNITS.length - 1; unit++) value /= 1024;
  return `${value < 10 && unit > 0 ? value.toFixed(1) : Math.round(value)} ${BYTE_UNITS[unit]}`;
}

export function formatDate(time: string): string {
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

const TIME_UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export function formatAgo(time: string, now = Date.now()): string {
  const elapsed = now - Date.parse(time);
  const [unit, length] = TIME_UNITS.find(([, length]) => elapsed >= length) ?? [];
  if (!unit || !length) return "just now";
  const count = Math.floor(elapsed / length);
  return unit === "day" && count > 30 ? formatDate(time) : relative.format(-count, unit);
}

export function capitalise(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

export function formatMoment(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

export function formatUntil(time: string, now = Date.now()): string {
  const left = Date.parse(time) - now;
  if (left <= 0) return "now";
  const [unit, length] = TIME_UNITS.find(([, length]) => left >= length) ?? TIME_UNITS[2];
  const count = Math.max(1, Math.round(left / length));
  return `in ${plural(count, unit)}`;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count.toLocaleString()} ${count === 1 ? noun : nouns}`;
}

export const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });

const dollars = { style: "currency", currency: "USD" } as const;
const wholeCents = new Intl.NumberFormat("en", dollars);
const partsOfCents = new Intl.NumberFormat("en", { ...dollars, maximumSignificantDigits: 2 });

/** A model call often costs less than a cent, and that must not read as nothing. */
export function formatDollars(amount: number): string {
  return (amount > 0 && amount < 0.01 ? partsOfCents : wholeCents).format(amount);
}

/** The facts that apply, on one line. */
export function facts(...all: (string | false | null | undefined)[]): string {
  return all.filter(Boolean).join(" · ");
}

/** A host as a rule names it, without the port if that is the web's usual one. */
export function formatHost(host: string, port: number | null): string {
  return port === null || port === 443 ? host : `${host}:${port}`;
}
