import { Link } from "@tanstack/react-router";
import { Hammer } from "lucide-react";

import { api } from "../api/client";
import { buttonStyle } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { badgeOf, Progress } from "./Progress";
import type { Commission } from "./queries";
import { WordsForm } from "./WordsForm";

export function HandoverCard({ commission, seenFrom }: { commission: Commission; seenFrom: string }) {
  const { id, state, conversation } = commission;
  return (
    <section aria-label="Builder" className="my-2 flex flex-col gap-3 rounded-xl border p-3.5">
      <header className="flex items-center gap-3 text-sm">
        <span className="grid size-9 shrink-0 place-items-center rounded-lg bg-accent-wash text-accent">
          <Hammer />
        </span>
        <div className="min-w-0 grow">
          <h2 className="font-medium">Builder</h2>
          <p className="text-xs text-muted">{badgeOf(commission).text}</p>
        </div>
        <Link
          to="/workshop/builder/$id"
          params={{ id }}
          className={buttonStyle(state === "proposed" ? "primary" : "quiet")}
        >
          {state === "proposed" ? "Review" : "Details"}
        </Link>
      </header>
      {/* The Builder's own conversation shows its words already, and has a composer. */}
      {(seenFrom !== conversation || state !== "working") && <Progress commission={commission} />}
    </section>
  );
}

export function HandoverDialog({ conversation, onClose }: { conversation: string; onClose: () => void }) {
  return (
    <Dialog
      title="Hand over to the Builder"
      description="It reads this conversation, and makes a tested workflow, skill or agent of it. Nothing runs until you approve."
      onClose={onClose}
    >
      <WordsForm
        label="What should it build?"
        placeholder="Do this every Friday, and send me the result."
        submit="Start"
        onCancel={onClose}
        onSend={(typed) =>
          api.POST("/api/v1/commissions", { body: { ...typed, conversation } }).then(onClose)
        }
      />
    </Dialog>
  );
}
