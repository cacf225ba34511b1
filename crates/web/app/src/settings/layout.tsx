// The pieces that every settings page is laid out with.
import type { ReactNode } from "react";

interface SectionProps {
  title: string;
  lead?: ReactNode;
  action?: ReactNode;
  children?: ReactNode;
}

export function Section({ title, lead, action, children }: SectionProps) {
  return (
    <section className="flex flex-col gap-5">
      <header className="flex flex-wrap items-start justify-between gap-x-6 gap-y-3">
        <div className="min-w-0 grow basis-64">
          <h2 className="text-lg font-semibold tracking-tight">{title}</h2>
          {lead && <p className="mt-1 text-sm/relaxed text-muted">{lead}</p>}
        </div>
        {action}
      </header>
      {children}
    </section>
  );
}

/** A bordered list of `Row`s, or `empty` when there is none. */
export function Rows({ children, empty }: { children: ReactNode[]; empty?: ReactNode }) {
  if (children.length === 0)
    return <div className="rounded-xl border border-dashed border-edge">{empty}</div>;
  return <ul className="divide-y rounded-xl border">{children}</ul>;
}

interface RowProps {
  title: string;
  badges?: (string | false)[];
  detail: ReactNode;
  children?: ReactNode;
}

export function Row({ title, badges = [], detail, children }: RowProps) {
  return (
    <li aria-label={title} className="flex items-center gap-2 py-3 pr-3 pl-4">
      <div className="min-w-0 grow">
        <p className="flex flex-wrap items-center gap-x-2 text-sm font-medium wrap-anywhere">
          {title}
          {badges
            .filter((badge) => badge !== false)
            .map((badge) => (
              <span key={badge} className="rounded-full bg-accent-wash px-2 py-px text-xs text-accent">
                {badge}
              </span>
            ))}
        </p>
        <div className="mt-0.5 text-[0.8125rem]/normal wrap-anywhere text-muted">{detail}</div>
      </div>
      {children}
    </li>
  );
}
