import { clsx } from "clsx";
import { Search } from "lucide-react";
import { useEffect, useRef } from "react";

import { controlStyle, verbatim } from "./Field";

/** The pause in typing after which the server is asked. */
const PAUSE_MS = 250;

interface SearchFieldProps {
  defaultValue?: string;
  autoFocus?: boolean;
  label: string;
  onSearch: (text: string) => void;
}

export function SearchField({ label, onSearch, ...rest }: SearchFieldProps) {
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  return (
    <span className="relative block min-w-0 grow basis-48">
      <Search className="pointer-events-none absolute top-1/2 left-3 -translate-y-1/2 text-muted" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        className={clsx(controlStyle, "pl-9")}
        onChange={({ target: { value } }) => {
          clearTimeout(timer.current);
          timer.current = setTimeout(() => onSearch(value.trim()), PAUSE_MS);
        }}
        {...verbatim}
        {...rest}
      />
    </span>
  );
}
