import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { Doorway } from "../account/Doorway";
import { api } from "../api/client";
import { Failure } from "../api/failure";
import { buttonStyle } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { Loading } from "../ui/Loaded";
import { startOfTrip } from "./trip";

async function finish(search: string) {
  const { state, code, iss, error } = Object.fromEntries(new URLSearchParams(search));
  // Anyone can write a link to this page, so the words that come with an error are not shown as ours.
  if (error) {
    const reason = /^[a-z_]{1,40}$/.test(error) ? ` (${error})` : "";
    throw new Failure(
      `The identity provider did not sign you in${reason}.`,
      "Try again. If it goes on, ask whoever runs it to let you use Rowhouse.",
    );
  }
  if (!state || !code) throw new Failure("This address is not the end of a sign-in.", "Sign in again.");
  await api.POST("/api/v1/sso/session", { body: { state, code, iss } });
  location.replace(startOfTrip());
  return null;
}

/** Where the identity provider sends the browser back to. */
export function SsoCallbackPage() {
  const [search] = useState(location.search);
  // A code is good once, so it is sent once however often this is drawn.
  const { error } = useQuery({
    queryKey: ["sso-return", search],
    queryFn: () => finish(search),
    staleTime: Infinity,
    retry: false,
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
  });
  if (!error) return <Loading label="Signing in…" />;
  return (
    <Doorway title="Single sign-on did not work">
      <FailureNote error={error} />
      <a href={startOfTrip()} className={`${buttonStyle("plain")} mt-5 w-full`}>
        Go back
      </a>
    </Doorway>
  );
}
