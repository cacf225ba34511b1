import { useId } from "react";

interface SegmentsProps<T> {
  label: string;
  options: readonly { value: T; label: string }[];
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
          className="relative rounded-md px-3 py-1.5 text-sm font-medium text-muted outline-accent has-checked:bg-raised has-checked:text-ink has-checked:ring has-checked:ring-edge/60 has-focus-visible:outline-2"
        >
          <input
            type="radio"
            name={name}
            className="absolute inset-0 size-full cursor-pointer opacity-0"
            checked={option.value === value}
            onChange={() => onChange(option.value)}
          />
          {option.label}
        </label>
      ))}
    </div>
  );
}
