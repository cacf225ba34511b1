import { Check, Copy, X } from "lucide-react";
import { useEffect, useState } from "react";

import { copyText } from "../browser/clipboard";
import { IconButton } from "./Button";
import { controlStyle } from "./Field";

const OUTCOME_MS = 2_000;

const outcomes = {
  copied: { icon: Check, said: "Copied" },
  refused: { icon: X, said: "The browser refused. Select the text and copy it." },
};

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [outcome, setOutcome] = useState<(typeof outcomes)["copied"]>();
  useEffect(() => {
    if (!outcome) return;
    const timer = setTimeout(() => setOutcome(undefined), OUTCOME_MS);
    return () => clearTimeout(timer);
  }, [outcome]);

  const copy = async () => setOutcome((await copyText(text)) ? outcomes.copied : outcomes.refused);
  return (
    <span className="relative inline-flex shrink-0 items-center">
      <IconButton icon={outcome?.icon ?? Copy} label={label} onClick={() => void copy()} />
      <span role="status" className={outcome === outcomes.refused ? "text-xs text-danger" : "sr-only"}>
        {outcome?.said}
      </span>
    </span>
  );
}

/** A link or token to take away. */
export function CopyField({ text, label }: { text: string; label: string }) {
  return (
    <div className="flex items-center gap-2">
      <input
        readOnly
        aria-label={label}
        value={text}
        className={`${controlStyle} font-mono`}
        onFocus={(event) => event.target.select()}
      />
      <CopyButton text={text} label="Copy" />
    </div>
  );
}
