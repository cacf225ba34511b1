import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { AllowOrDeny } from "../account/AllowOrDeny";
import { Doorway } from "../account/Doorway";
import { Particulars } from "../account/Particulars";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import type { Consent } from "../api/types";
import { TeamField } from "../orgs/TeamField";
import { FailureNote } from "../ui/FailureNote";
import { Foreign } from "../ui/Foreign";
import { Loading } from "../ui/Loaded";
import { Note } from "../ui/Note";

/** Where an MCP client sends the browser to sign in. Anyone can write a link to it. */
export function ConsentPage() {
  const [query] = useState(location.search);
  const { data: consent, error } = useQuery({
    queryKey: ["consent", query],
    queryFn: () => bodyOf(api.POST("/api/v1/consents/lookup", { body: { query } })),
    staleTime: Infinity,
  });
  if (consent) return <Question consent={consent} query={query} />;
  if (!error) return <Loading />;
  return (
    <Doorway title="This client cannot sign in">
      <div className="flex flex-col gap-5">
        <FailureNote error={error} />
        <TeamField />
      </div>
    </Doorway>
  );
}

function Question({ consent, query }: { consent: Consent; query: string }) {
  const { client, publisher, agent, redirect_host, is_local } = consent;
  const me = useMe();
  // Another window could open this one under a pointer that is about to click.
  const deciding = useMutation({
    mutationFn: (allow: boolean) => bodyOf(api.POST("/api/v1/consents", { body: { query, allow } })),
    onSuccess: ({ redirect_to }) => location.replace(redirect_to),
  });
  const decided = deciding.isPending || deciding.isSuccess;
  const facts = {
    "It calls itself": <Foreign text={client} />,
    ...(publisher && { "Described by": publisher }),
    "Access goes to": is_local ? `A program on this device (${redirect_host})` : redirect_host,
    "Your account": me.name,
  };

  return (
    <Doorway
      title={`Let this client use your box with ${agent}?`}
      lead={`It can do all that this agent can do for you: run commands, read and change your files, and use its memory, connectors and secrets. You can revoke it in Settings, under MCP.`}
    >
      <div className="flex flex-col gap-5">
        <Particulars of={facts} />
        <TeamField />
        <Note tone="warning">
          Allow it only if you have just begun this in your own client
          {is_local
            ? ". Any program on this device can claim that name."
            : `, and you trust ${redirect_host}.`}
        </Note>
        <FailureNote error={deciding.error} />
        <AllowOrDeny given={decided ? deciding.variables : undefined} onAnswer={deciding.mutate} />
      </div>
    </Doorway>
  );
}
