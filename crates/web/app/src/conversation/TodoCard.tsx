import { clsx } from "clsx";
import { Circle, CircleCheck, CircleDot, ListChecks } from "lucide-react";

const marks = {
  open: { icon: Circle, label: "To do", iconStyle: "text-muted", textStyle: "" },
  current: { icon: CircleDot, label: "In progress", iconStyle: "text-accent", textStyle: "font-medium" },
  done: { icon: CircleCheck, label: "Done", iconStyle: "text-accent", textStyle: "text-muted line-through" },
};

/** `list` is one that the tool has taken, so each of its lines has a mark. */
export function TodoCard({ list }: { list: string }) {
  const items = [...list.matchAll(/^[^[\n]*\[([ >x]?)\](.+)$/gim)].map(([, mark = "", text = ""]) => ({
    ...(mark === ">" ? marks.current : mark.trim() ? marks.done : marks.open),
    text: text.trim(),
  }));
  const done = items.filter(({ label }) => label === marks.done.label).length;
  return (
    <div role="group" aria-label="To-do list" className="rounded-xl border px-3 text-[0.8125rem]">
      <p className="flex h-10 items-center gap-2.5">
        <ListChecks className="text-muted" />
        <span className="font-medium">To do</span>
        <span className="text-xs text-muted">
          {done} of {items.length} done
        </span>
      </p>
      <ul className="flex flex-col gap-1.5 pb-3 empty:hidden">
        {items.map(({ icon: Icon, label, iconStyle, textStyle, text }, index) => (
          <li key={index} className="flex gap-2.5">
            <Icon className={clsx("mt-0.5", iconStyle)} />
            <span className="sr-only">{label}: </span>
            <span className={clsx("min-w-0 wrap-anywhere", textStyle)}>{text}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}
