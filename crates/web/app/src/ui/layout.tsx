// The pieces that most pages are laid out with: sections, and lists of rows.
import { Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";

import { IconButton } from "./Button";
import { Confirm } from "./Dialog";
import { Foreign } from "./Foreign";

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
        <div className="min-w-0 grow basis-64 wrap-anywhere">
          <h2 className="text-lg font-semibold tracking-tight">{title}</h2>
          {lead && <p className="mt-1 text-sm/relaxed text-pretty text-muted">{lead}</p>}
        </div>
        {action}
      </header>
      {children}
    </section>
  );
}

/** A bordered list of `Row`s, or `empty` when there is none. */
export function Rows({ children, empty }: { children: ReactNode; empty?: ReactNode }) {
  if (Array.isArray(children) && children.length === 0)
    return <div className="rounded-xl border border-dashed border-edge">{empty}</div>;
  return <ul className="divide-y rounded-xl border">{children}</ul>;
}

const badgeTones = {
  accent: "bg-accent-wash text-accent",
  plain: "bg-wash text-muted",
  warning: "bg-warning-wash text-warning",
  danger: "bg-danger-wash text-danger",
};

export type Badge = string | { text: string; tone: keyof typeof badgeTones };

interface RowProps {
  title: string;
  badges?: (Badge | false)[];
  detail: ReactNode;
  /** Such as a checkbox. */
  before?: ReactNode;
  children?: ReactNode;
}

export function Row({ title, badges = [], detail, before, children }: RowProps) {
  return (
    <li aria-label={title} className="flex items-center gap-2 py-3 pr-3 pl-4">
      {before}
      <div className="min-w-0 grow">
        <p className="flex flex-wrap items-center gap-x-2 gap-y-0.5 text-sm font-medium wrap-anywhere">
          <Foreign text={title} />
          {badges
            .filter((badge) => badge !== false)
            .map((badge) => (typeof badge === "string" ? { text: badge, tone: "accent" as const } : badge))
            .map(({ text, tone }) => (
              <span key={text} className={`rounded-full px-2 py-px text-xs ${badgeTones[tone]}`}>
                {text}
              </span>
            ))}
        </p>
        <div className="mt-0.5 text-[0.8125rem]/normal wrap-anywhere text-muted">{detail}</div>
      </div>
      {children}
    </li>
  );
}

interface RemoveButtonProps {
  /** To follow “Remove”. */
  subject: string;
  consequence: string;
  onRemove: () => Promise<unknown>;
}

/** For a row that has no other action. */
export function RemoveButton({ subject, consequence, onRemove }: RemoveButtonProps) {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <IconButton icon={Trash2} label={`Remove ${subject}`} onClick={() => setAsking(true)} />
      {asking && (
        <Confirm
          title={`Remove ${subject}?`}
          description={consequence}
          action="Remove"
          onConfirm={onRemove}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  );
}
