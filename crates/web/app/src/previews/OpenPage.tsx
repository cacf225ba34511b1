// The pages that lead from the app's origin to a preview's, with a ticket.
import { useQuery } from "@tanstack/react-query";

import { Doorway, HomeLink } from "../account/Doorway";
import { api, bodyOf } from "../api/client";
import { FailureNote } from "../ui/FailureNote";
import { Loading } from "../ui/Loaded";

async function enter(at: string, path: string) {
  const { url } = await bodyOf(api.POST("/api/v1/preview-tickets", { body: { at, path } }));
  location.replace(url + location.hash);
  return url;
}

export function OpenPreviewPage() {
  const { at = "", path = "/" } = Object.fromEntries(new URLSearchParams(location.search));
  return <Passage subject="preview" go={() => enter(at, path)} />;
}

export function OpenEditorPage() {
  const { room, thread } = Object.fromEntries(new URLSearchParams(location.search));
  async function go() {
    const { addresses } = await bodyOf(api.POST("/api/v1/editor", { body: { room } }));
    const folder = ["/rooms", room, thread && `threads/${thread}`].filter(Boolean).join("/");
    return enter(addresses[0]?.at ?? "", `/?${new URLSearchParams({ folder })}`);
  }
  return <Passage subject="editor" go={go} />;
}

function Passage({ subject, go }: { subject: string; go: () => Promise<string> }) {
  // Once, however often this is drawn.
  const { error, refetch } = useQuery({
    queryKey: ["passage", subject],
    queryFn: go,
    staleTime: Infinity,
    retry: false,
    refetchOnWindowFocus: false,
    refetchOnReconnect: false,
  });
  if (!error) return <Loading label={`Opening the ${subject}…`} />;
  return (
    <Doorway title={`The ${subject} did not open`}>
      <FailureNote error={error} onRetry={refetch} />
      <HomeLink />
    </Doorway>
  );
}
