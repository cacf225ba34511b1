import { useQuery } from "@tanstack/react-query";
import { Hammer } from "lucide-react";
import { lazy, Suspense, useState } from "react";

import { IconButton } from "../ui/Button";
import { commissionsQuery } from "./queries";

const HandoverCard = lazy(async () => ({ default: (await import("./Handover")).HandoverCard }));
const HandoverDialog = lazy(async () => ({ default: (await import("./Handover")).HandoverDialog }));

/** What the Builder has taken over from a conversation, or works on in it. */
export function Handovers({ conversation }: { conversation: string }) {
  const { data = [] } = useQuery(commissionsQuery(conversation));
  return (
    <Suspense>
      {data.toReversed().map((commission) => (
        <HandoverCard key={commission.id} commission={commission} seenFrom={conversation} />
      ))}
    </Suspense>
  );
}

export function HandoverButton({ conversation }: { conversation: string }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <IconButton icon={Hammer} label="Automate" onClick={() => setOpen(true)} />
      <Suspense>
        {open && <HandoverDialog conversation={conversation} onClose={() => setOpen(false)} />}
      </Suspense>
    </>
  );
}
