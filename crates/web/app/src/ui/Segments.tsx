import type { LucideIcon } from "lucide-react";
import { useId } from "react";

interface SegmentsProps<T> {
  label: string;
  /** In a narrow `@container/segments`, an icon stands for an option that is not chosen. */
  options: readonly { value: T; label: string; icon?: LucideIcon }[];
  value: T;
  onChange: (value: T) => void;
}

/** A choice among a few options, all in view. */
export function Segments<T>({ label, options, value, onChange }: SegmentsProps<T>) {
  const name = useId();
  return (
    <div role="radiogroup" aria-label={label} className="inline-flex w-fit shrink-0 rounded-lg bg-wash p-0.5">
      {options.map((option) => (
        <label
          key={option.label}
          title={option.icon && option.label}
          className="relative flex items-center rounded-md px-3 py-1.5 text-sm font-medium text-muted outline-accent has-checked:bg-raised has-checked:text-ink has-checked:ring has-checked:ring-edge/60 has-focus-visible:outline-2"
        >
          <input
            type="radio"
            name={name}
            className="absolute inset-0 size-full cursor-pointer opacity-0"
            checked={option.value === value}
            onChange={() => onChange(option.value)}
          />
          {option.icon && option.value !== value ? (
            <>
              <option.icon aria-hidden className="hidden @max-[30rem]/segments:block" />
              <span className="@max-[30rem]/segments:sr-only">{option.label}</span>
            </>
          ) : (
            option.label
          )}
        </label>
      ))}
    </div>
  );
}
