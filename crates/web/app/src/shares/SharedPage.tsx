import { useQuery } from "@tanstack/react-query";
import { useLocation } from "@tanstack/react-router";
import { Suspense } from "react";

import { Doorway } from "../account/Doorway";
import { meQuery } from "../account/session";
import { SignInPage } from "../account/SignInPage";
import { api, bodyOf } from "../api/client";
import { Failure } from "../api/failure";
import { useTitle } from "../browser/title";
import { FailureNote } from "../ui/FailureNote";
import { Foreign } from "../ui/Foreign";
import { facts, formatDate, formatUntil } from "../ui/format";
import { Loading } from "../ui/Loaded";
import { Logo } from "../ui/Logo";
import { onUse } from "../ui/onUse";
import type { SharedView } from "./queries";
import { SharedConversation } from "./SharedConversation";

const SharedScreen = onUse(() => import("./SharedScreen"), "SharedScreen");

/** A page with no stream to be cut learns in this time that its share has ended. */
const RECHECK_MS = 60_000;

const REFUSALS = [401, 403, 404];

/** What a share's link opens. Its secret is the address's fragment, which a browser sends nowhere. */
export function SharedPage() {
  const { hash: secret } = useLocation();
  const me = useQuery(meQuery);
  const {
    data: view,
    error,
    refetch,
  } = useQuery({
    queryKey: ["shared", secret, me.data?.id],
    queryFn: () => bodyOf(api.POST("/api/v1/shared", { body: { secret } })),
    enabled: !me.isPending,
    refetchInterval: RECHECK_MS,
  });
  const failure = error ? Failure.from(error) : undefined;

  if (failure?.status === 401)
    return <SignInPage lead="This link is for named people. Sign in to open it." />;
  const isRefused = failure && REFUSALS.includes(failure.status);
  if (view && !isRefused) return <Opened key={view.id} view={view} />;
  if (!failure) return <Loading />;
  return (
    <Doorway title={isRefused ? "This link does not work" : "This link could not be opened"}>
      <FailureNote error={failure} onRetry={isRefused ? undefined : refetch} />
    </Doorway>
  );
}

function Opened({ view }: { view: SharedView }) {
  const { id, kind, member, agent, live, created_at, expires_at } = view;
  const title = kind === "screen" ? `The screen of ${agent}` : view.title || "Conversation";
  useTitle(title);
  return (
    <main className="flex h-dvh flex-col">
      <header className="flex shrink-0 items-center gap-3 border-b px-4 py-2.5 sm:px-6">
        <Logo size={28} />
        <div className="min-w-0">
          <h1 className="truncate text-sm font-medium">
            <Foreign text={title} />
          </h1>
          <p className="text-xs text-muted">
            {facts(
              `Shared by ${member}`,
              kind === "screen" ? "View only" : live ? "Live" : `As of ${formatDate(created_at)}`,
              `Ends ${formatUntil(expires_at)}`,
            )}
          </p>
        </div>
      </header>
      <Suspense fallback={<Loading />}>
        {kind === "screen" ? <SharedScreen id={id} /> : <SharedConversation view={view} />}
      </Suspense>
    </main>
  );
}
