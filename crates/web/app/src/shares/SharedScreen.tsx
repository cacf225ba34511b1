import { MonitorOff, ZoomIn, ZoomOut } from "lucide-react";
import { useEffect, useState } from "react";

import { refresh } from "../api/cache";
import type { Failure } from "../api/failure";
import type { Connection } from "../screen/connection";
import { ScreenView } from "../screen/ScreenView";
import { IconButton } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Loading } from "../ui/Loaded";

/** Nothing tells a viewer that the screen is back. */
const RETRY_MS = 3_000;

export function SharedScreen({ id }: { id: string }) {
  const [attempt, setAttempt] = useState(0);
  // It stays while the next attempt connects, so that nothing flickers.
  const [ending, setEnding] = useState<{ failure?: Failure }>();
  const [connection, setConnection] = useState<Connection>();
  const [isZoomed, setZoomed] = useState(false);

  useEffect(() => connection?.setZoomed(isZoomed), [connection, isZoomed]);
  useEffect(() => {
    if (!ending) return;
    const timer = setTimeout(() => setAttempt((count) => count + 1), RETRY_MS);
    return () => clearTimeout(timer);
  }, [ending]);

  function open(opened: Connection) {
    setEnding(undefined);
    setConnection(opened);
  }

  function end(failure: Failure | undefined) {
    setConnection(undefined);
    setEnding({ failure });
    if (failure?.code !== "screen_off") void refresh("shared");
  }

  return (
    <div className="relative m-3 flex min-h-0 grow flex-col">
      <ScreenView
        key={attempt}
        path={`/api/v1/shared/${id}/screen`}
        className={ending && "invisible"}
        onOpen={open}
        onEnd={end}
      />
      {connection && (
        <span className="absolute top-2 right-2 flex rounded-lg border bg-raised shadow-soft">
          <IconButton
            icon={isZoomed ? ZoomOut : ZoomIn}
            label={isZoomed ? "Fit to the window" : "Show at full size"}
            onClick={() => setZoomed(!isZoomed)}
          />
        </span>
      )}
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
