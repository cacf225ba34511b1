import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { Logo } from "../ui/Logo";
import { orgQuery } from "./queries";

/** Ours stands in if the org has none, or one that the browser cannot draw. */
export function OrgLogo({ size }: { size: number }) {
  const revision = useQuery(orgQuery).data?.logo_revision;
  const [broken, setBroken] = useState<string>();
  if (!revision || revision === broken) return <Logo size={size} />;
  return (
    <img
      src={`/api/v1/org/logo?revision=${revision}`}
      alt=""
      width={size}
      height={size}
      className="aspect-square shrink-0 rounded-md object-contain"
      onError={() => setBroken(revision)}
    />
  );
}
