import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";

import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { leaveFor } from "./trip";

/** Nothing, unless the org has an identity provider. Without `org`, it is the server's first. */
export function SsoButton({ org, onLeave }: { org?: string; onLeave: () => void }) {
  const { data } = useQuery({
    queryKey: ["sign-in-options", org],
    queryFn: () => bodyOf(api.GET("/api/v1/sign-in-options", { params: { query: { org } } })),
    placeholderData: keepPreviousData,
  });
  const leaving = useMutation({
    mutationFn: async () => {
      const { url } = await bodyOf(api.POST("/api/v1/sso/attempts", { body: { org } }));
      onLeave();
      leaveFor(url);
    },
  });
  if (!data?.sso) return null;
  return (
    <div className="mb-5 flex flex-col gap-5">
      <Button tone="primary" busy={leaving.isPending} onClick={() => leaving.mutate()}>
        Sign in with {data.sso.label}
      </Button>
      <FailureNote error={leaving.error} />
      <p className="flex items-center gap-3 text-xs text-muted before:grow before:border-t after:grow after:border-t">
        or with a password
      </p>
    </div>
  );
}
