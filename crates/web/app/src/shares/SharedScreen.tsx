import { MonitorOff } from "lucide-react";
import { useEffect, useState } from "react";

import { refresh } from "../api/cache";
import type { Failure } from "../api/failure";
import { ScreenView } from "../screen/ScreenView";
import { Empty } from "../ui/Empty";
import { Loading } from "../ui/Loaded";

/** Nothing tells a viewer that the screen is back. */
const RETRY_MS = 3_000;

export function SharedScreen({ id }: { id: string }) {
  const [attempt, setAttempt] = useState(0);
  // It stays while the next attempt connects, so that nothing flickers.
  const [ending, setEnding] = useState<{ failure?: Failure }>();

  useEffect(() => {
    if (!ending) return;
    const timer = setTimeout(() => setAttempt((count) => count + 1), RETRY_MS);
    return () => clearTimeout(timer);
  }, [ending]);

  function end(failure: Failure | undefined) {
    setEnding({ failure });
    if (failure?.code !== "screen_off") void refresh("shared");
  }

  return (
    <div className="relative m-3 flex min-h-0 grow flex-col">
      <ScreenView
        key={attempt}
        path={`/api/v1/shared/${id}/screen`}
        className={ending && "invisible"}
        onOpen={() => setEnding(undefined)}
        onEnd={end}
      />
      {ending && (
        <div className="absolute inset-0 grid place-items-center">
          {ending.failure ? (
            <Empty icon={MonitorOff} title={ending.failure.message}>
              {ending.failure.remedy}
            </Empty>
          ) : (
            <Loading label="Connecting again…" />
          )}
        </div>
      )}
    </div>
  );
}
