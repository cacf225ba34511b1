import { useQuery } from "@tanstack/react-query";
import { Share2 } from "lucide-react";
import { Suspense, useState } from "react";

import { Button } from "../ui/Button";
import { LoadingUnseen } from "../ui/Loaded";
import { onUse } from "../ui/onUse";
import { sharesQuery } from "./queries";

const ShareDialog = onUse(() => import("./ShareDialog"), "ShareDialog");

/** A conversation by its id, or the screen by its agent's name. */
export type Subject = { conversation: string } | { screen: string };

/** It also tells its member that others can see this. */
export function ShareButton({ subject }: { subject: Subject }) {
  const [open, setOpen] = useState(false);
  const { data: all = [], refetch } = useQuery(sharesQuery());
  const isScreen = "screen" in subject;
  const shares = all.filter(({ kind, agent, conversation }) =>
    isScreen ? kind === "screen" && agent === subject.screen : conversation === subject.conversation,
  );
  const word = shares.length > 0 ? "Shared" : "Share";
  return (
    <>
      <Button
        tone="quiet"
        icon={Share2}
        aria-label={isScreen ? `${word} screen` : word}
        className={shares.length > 0 ? "text-accent!" : undefined}
        onClick={() => {
          setOpen(true);
          // Nothing announces a visit or an expiry.
          void refetch();
        }}
      >
        <span className={isScreen ? "max-sm:sr-only" : "@max-2xl/bar:sr-only"}>{word}</span>
      </Button>
      <Suspense fallback={<LoadingUnseen />}>
        {open && <ShareDialog subject={subject} shares={shares} onClose={() => setOpen(false)} />}
      </Suspense>
    </>
  );
}
