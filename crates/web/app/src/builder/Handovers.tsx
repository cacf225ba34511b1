import { useQuery } from "@tanstack/react-query";
import { Suspense } from "react";

import { LoadingUnseen } from "../ui/Loaded";
import { onUse } from "../ui/onUse";
import { commissionsQuery } from "./queries";

const HandoverCard = onUse(() => import("./Handover"), "HandoverCard");

/** What the Builder has taken over from a conversation, or works on in it. */
export function Handovers({ conversation }: { conversation: string }) {
  const { data = [] } = useQuery(commissionsQuery(conversation));
  return (
    <Suspense fallback={<LoadingUnseen />}>
      {data.toReversed().map((commission) => (
        <HandoverCard key={commission.id} commission={commission} seenFrom={conversation} />
      ))}
    </Suspense>
  );
}
