import { ShieldAlert } from "lucide-react";

import type { Approval } from "../api/types";
import { Foreign } from "../ui/Foreign";
import { sourceList } from "./sources";

/** Why a card is there, though no policy may ask for it. */
export function HoldNote({ hold }: { hold: NonNullable<Approval["guardian"]> }) {
  return (
    <div className="flex gap-2.5 rounded-lg bg-warning-wash px-3 py-2.5 text-xs/relaxed">
      <ShieldAlert className="mt-0.5 text-warning" />
      <p className="min-w-0 wrap-anywhere">
        The Guardian holds this, as the box has read{" "}
        <strong className="font-semibold">
          <Foreign text={sourceList(hold.read, hold.more)} />
        </strong>
        . Text from there can steer an agent, so allow only what you asked for.
      </p>
    </div>
  );
}
