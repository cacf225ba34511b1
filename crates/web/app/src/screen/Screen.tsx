import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { Monitor, MonitorOff, Moon, Power } from "lucide-react";
import { useEffect, useState } from "react";

import { api, bodyOf } from "../api/client";
import { Failure } from "../api/failure";
import { ShareButton } from "../shares/ShareButton";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { Loaded, Loading } from "../ui/Loaded";
import { LiveScreen } from "./LiveScreen";

const ROUTE = "/api/v1/agents/{agent}/screen";

/** The agent wakes the box and starts the desktop without a word to the page. */
const REFRESH_MS = 2_000;

/** These have an empty state, and are no errors. */
const EXPECTED = ["screen_off", "screen_asleep", "no_desktop"];

/** The screen of one's own box. Opening it starts the desktop. */
export function Screen({ agent, visible }: { agent: string; visible: boolean }) {
  const about = { params: { path: { agent } } };
  const queryKey = ["screen", agent];
  const client = useQueryClient();
  const [isDriving, setDriving] = useState(false);
  const [isStopping, setStopping] = useState(false);
  const [ended, setEnded] = useState<{ at: number; failure?: Failure }>({ at: 0 });

  const screen = useQuery({
    queryKey,
    queryFn: () => bodyOf(api.GET(ROUTE, about)),
    enabled: visible,
    refetchInterval: ({ state }) =>
      (state.data?.state !== "on" || state.dataUpdatedAt <= ended.at) && REFRESH_MS,
  });
  const start = useMutation({
    mutationFn: () => bodyOf(api.PUT(ROUTE, about)),
    onSettled: () => client.invalidateQueries({ queryKey }),
  });
  const { mutate: startDesktop } = start;
  useEffect(() => startDesktop(), [startDesktop]);

  function end(failure: Failure | undefined) {
    setDriving(false);
    setEnded({ at: Date.now(), failure });
    // After any other end the next refresh connects again, so that a failure is not repeated in a loop.
    if (failure && EXPECTED.includes(failure.code)) void screen.refetch();
  }

  const startButton = (label: string) => <Button onClick={() => start.mutate()}>{label}</Button>;
  const isLive = screen.data?.state === "on" && screen.dataUpdatedAt > ended.at;
  const failure = isLive ? undefined : screen.data?.state === "on" ? ended.failure : start.error;

  function content() {
    // A member who has taken over keeps the screen while they look at something else.
    if (isLive)
      return (
        (visible || isDriving) && (
          <LiveScreen agent={agent} onDriving={setDriving} onEnd={end}>
            <ShareButton subject={{ screen: agent }} />
            <IconButton icon={Power} label="Stop the desktop" onClick={() => setStopping(true)} />
          </LiveScreen>
        )
      );
    if (start.isPending || start.isIdle) return <Loading label="Starting the desktop…" />;
    return (
      <Loaded query={screen}>
        {({ state, remedy }) =>
          ({
            on: <Loading label="Connecting again…" />,
            off: (
              <Empty icon={Monitor} title="The desktop is off" action={startButton("Start the desktop")}>
                It also starts when {agent} uses the screen or the browser.
              </Empty>
            ),
            asleep: (
              <Empty icon={Moon} title="The box is asleep" action={startButton("Wake it")}>
                The screen comes back here when {agent} next uses it.
              </Empty>
            ),
            not_installed: (
              <Empty icon={MonitorOff} title="This box has no desktop">
                <Commands text={remedy ?? ""} />
              </Empty>
            ),
          })[state]
        }
      </Loaded>
    );
  }

  return (
    <div className="mx-3 mb-3 flex min-h-0 grow flex-col gap-2">
      {failure && !EXPECTED.includes(Failure.from(failure).code) && <FailureNote error={failure} />}
      {content()}
      {isStopping && (
        <Confirm
          title="Stop the desktop?"
          description="Its windows close, the browser’s too, and what is unsaved in them is lost."
          action="Stop"
          onConfirm={() => api.DELETE(ROUTE, about)}
          onClose={() => setStopping(false)}
        />
      )}
    </div>
  );
}

/** Sets apart what stands between backticks. */
function Commands({ text }: { text: string }) {
  return text.split("`").map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <code key={index} className="rounded bg-wash px-1 text-xs text-ink select-all">
        {part}
      </code>
    ),
  );
}
