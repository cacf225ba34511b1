import { clsx } from "clsx";
import { useEffect, useEffectEvent, useRef } from "react";

import { connect, type Listener, type Source } from "./connection";

interface ScreenViewProps extends Source, Listener {
  className?: string;
}

/** A live screen, scaled to fit. It connects once: give it another `key` to connect again. Load it on use. */
export function ScreenView({ path, protocols, className, ...listener }: ScreenViewProps) {
  const parent = useRef<HTMLDivElement>(null);
  const latest = useEffectEvent(() => ({ protocols, ...listener }));

  useEffect(() => {
    if (!parent.current) return;
    return connect(
      parent.current,
      { path, protocols: latest().protocols },
      {
        onOpen: (connection) => latest().onOpen?.(connection),
        onSight: (sight) => latest().onSight?.(sight),
        onCopy: (text) => latest().onCopy?.(text),
        onEnd: (failure) => latest().onEnd?.(failure),
      },
    ).close;
  }, [path]);

  return (
    <div className={clsx("relative min-h-0 grow overflow-hidden rounded-xl border bg-terminal", className)}>
      <div ref={parent} role="application" aria-label="The box’s screen" className="absolute inset-0" />
    </div>
  );
}
