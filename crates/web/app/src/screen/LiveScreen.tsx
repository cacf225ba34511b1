import { clsx } from "clsx";
import { Hand, Maximize, Undo2, ZoomIn, ZoomOut } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";

import type { Failure } from "../api/failure";
import { Button, IconButton } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { facts } from "../ui/format";
import type { Connection, Sight } from "./connection";
import { ScreenView } from "./ScreenView";
import { pasteText, releaseModifiers } from "./typing";
import { TypingBar } from "./TypingBar";

interface LiveScreenProps {
  agent: string;
  /** Further buttons. */
  children: ReactNode;
  onDriving: (isDriving: boolean) => void;
  onEnd: (failure: Failure | undefined) => void;
}

/** One connection to a desktop that runs: watching it, taking over and handing back. */
export function LiveScreen({ agent, children, onDriving, onEnd }: LiveScreenProps) {
  const frame = useRef<HTMLDivElement>(null);
  const handBack = useRef<HTMLButtonElement>(null);
  const [connection, setConnection] = useState<Connection>();
  const [sight, setSight] = useState<Sight>();
  const [isZoomed, setZoomed] = useState(false);
  const [copied, setCopied] = useState("");
  // After a copy on the screen, Ctrl+V means that, until the member has been to another window.
  const pastesWithin = useRef(false);
  const isDriving = sight?.driver === "you";

  useEffect(() => connection?.setDriving(isDriving), [connection, isDriving]);
  useEffect(() => connection?.setZoomed(isZoomed), [connection, isZoomed]);

  const paste = useEffectEvent((event: ClipboardEvent) => {
    const text = event.clipboardData?.getData("text/plain");
    const isOnScreen = frame.current?.querySelector("canvas") === document.activeElement;
    if (connection && text && isOnScreen) pasteText(connection.rfb, text);
  });
  useEffect(() => {
    if (!isDriving) return;
    // The last takeover's end has emptied the desktop's clipboard.
    pastesWithin.current = false;
    const listening = new AbortController();
    const { signal } = listening;
    document.addEventListener("paste", (event) => paste(event), { signal });
    window.addEventListener("blur", () => (pastesWithin.current = false), { signal });
    return () => listening.abort();
  }, [isDriving]);

  /** Keeps two keys from the screen: the browser's paste, and the keyboard's way out. */
  function intercept(event: KeyboardEvent) {
    if (!(event.target instanceof HTMLCanvasElement)) return;
    const isPaste = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "v";
    const isWayOut = event.shiftKey && event.key === "Escape";
    if (isWayOut || (isPaste && !pastesWithin.current)) event.stopPropagation();
    if (!isWayOut) return;
    // The screen would never hear that Shift has come up.
    if (connection) releaseModifiers(connection.rfb);
    handBack.current?.focus();
  }

  return (
    <div
      ref={frame}
      className="flex min-h-0 grow flex-col gap-2 bg-page [&:fullscreen]:p-3"
      onKeyDownCapture={intercept}
    >
      <div className="flex items-center gap-1">
        <Button
          ref={handBack}
          className="mr-auto"
          tone={isDriving ? "primary" : "plain"}
          icon={isDriving ? Undo2 : Hand}
          disabled={!connection}
          onClick={() => connection?.ask(isDriving ? "hand_back" : "take_over")}
        >
          {isDriving ? "Hand back" : "Take over"}
        </Button>
        {isDriving && copied && <CopyButton text={copied} label="Copy what you copied on the screen" />}
        <IconButton
          icon={isZoomed ? ZoomOut : ZoomIn}
          label={isZoomed ? "Fit to the panel" : "Show at full size"}
          onClick={() => setZoomed(!isZoomed)}
        />
        {document.fullscreenEnabled && (
          <IconButton
            icon={Maximize}
            label="Full screen"
            className="max-sm:hidden"
            onClick={() =>
              void (document.fullscreenElement
                ? document.exitFullscreen()
                : frame.current?.requestFullscreen())
            }
          />
        )}
        {/* Their dialogs would open behind a full screen. */}
        <div className="contents [:fullscreen_&]:hidden">{children}</div>
      </div>
      <ScreenView
        path={`/api/v1/agents/${encodeURIComponent(agent)}/screen/socket`}
        className={clsx(!isZoomed && "aspect-16/10 grow-0!", isDriving && "ring-2 ring-warning")}
        onOpen={setConnection}
        onSight={(sight) => {
          setSight(sight);
          onDriving(sight.driver === "you");
        }}
        onCopy={(text) => {
          pastesWithin.current = true;
          setCopied(text);
        }}
        onEnd={onEnd}
      />
      {/* Below the picture, which must not move under a pointer when this grows. */}
      <p role="status" className="flex items-center gap-2 text-sm">
        <span className={clsx("size-2 shrink-0 rounded-full", isDriving ? "bg-warning" : "bg-accent")} />
        {connection && sight ? describe(sight, agent) : "Connecting…"}
      </p>
      {isDriving && connection && <TypingBar rfb={connection.rfb} />}
      <p className="text-xs/relaxed text-muted">
        {isDriving
          ? "What you type goes into the box, and a site that you sign in to stays open to the agent. "
          : "Take over to use the mouse and keyboard, to sign in somewhere say. The agent waits until you hand back."}
        {isDriving && (
          <span className="pointer-coarse:hidden">
            Right-click the desktop for a terminal. Shift+Esc leaves the screen.
          </span>
        )}
      </p>
    </div>
  );
}

function describe({ driver, agent_waits, other_viewers }: Sight, agent: string) {
  const who = { agent: "Live", you: "You have the screen", elsewhere: "You have taken over in another tab" };
  return facts(
    who[driver],
    agent_waits && `${agent} is waiting`,
    other_viewers > 0 && driver !== "elsewhere" && `${other_viewers} more watching`,
  );
}
