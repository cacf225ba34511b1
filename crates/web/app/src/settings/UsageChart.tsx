import { tokensOf, type Total } from "./usageTotals";

export const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });

function dayLabel(day: Total | undefined) {
  return (
    day &&
    new Date(day.name).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" })
  );
}

/** Tokens a day, as bars. */
export function UsageChart({ days }: { days: Total[] }) {
  const peak = Math.max(1, ...days.map(tokensOf));
  const height = (tokens: number) => ({ height: `${(100 * tokens) / peak}%` });
  return (
    <figure className="text-xs text-muted">
      <figcaption className="flex items-center gap-1.5 border-b border-dashed pb-1.5">
        <span className="grow">{compact.format(peak)} tokens a day</span>
        <span className="size-2 rounded-xs bg-accent/45" /> Input
        <span className="ml-2 size-2 rounded-xs bg-accent" /> Output
      </figcaption>
      <div className="flex h-40 gap-0.5 border-b border-edge sm:gap-1">
        {days.map((day) => {
          const label = `${dayLabel(day)}: ${day.input.toLocaleString()} input and ${day.output.toLocaleString()} output tokens`;
          return (
            <div
              key={day.name}
              role="img"
              aria-label={label}
              title={label}
              className="flex grow flex-col justify-end hover:bg-wash"
            >
              <div className="rounded-t-xs bg-accent" style={height(day.output)} />
              <div className="bg-accent/45" style={height(day.input)} />
            </div>
          );
        })}
      </div>
      <div className="flex justify-between pt-1.5">
        <span>{dayLabel(days[0])}</span>
        <span>{dayLabel(days.at(-1))}</span>
      </div>
    </figure>
  );
}
