import RFB from "@novnc/novnc";

import { openSocket } from "../api/client";
import { Failure } from "../api/failure";
import type { components } from "../api/schema";

type Schemas = components["schemas"];

export type Sight = Schemas["Sight"];

export interface Connection {
  rfb: RFB;
  ask: (wish: Schemas["ScreenInput"]["type"]) => void;
  /** Whether the mouse and keyboard reach the screen. */
  setDriving: (isDriving: boolean) => void;
  /** At full size, dragging moves the view. */
  setZoomed: (isZoomed: boolean) => void;
  close: () => void;
}

export interface Source {
  /** Of a socket whose binary messages are RFB. */
  path: string;
  protocols?: string[];
}

export interface Listener {
  onOpen?: (connection: Connection) => void;
  onSight?: (sight: Sight) => void;
  /** Text that was copied on the screen. It comes only while the view takes input. */
  onCopy?: (text: string) => void;
  /** With the server's reason, if it gave one. */
  onEnd?: (failure: Failure | undefined) => void;
}

/** Draws a screen in `parent`. It takes no input until `setDriving` says so. */
export function connect(parent: HTMLElement, { path, protocols }: Source, listener: Listener): Connection {
  const socket = openSocket(path, protocols);
  let failure: Failure | undefined;
  let hasEnded = false;

  // This comes before noVNC's own listener, which would take text for RFB.
  socket.addEventListener("message", (event: MessageEvent<unknown>) => {
    if (typeof event.data !== "string") return;
    event.stopImmediatePropagation();
    const news = JSON.parse(event.data) as Schemas["ScreenNews"];
    if (news.type === "error") failure = Failure.of(news.problem);
    else if (!hasEnded) listener.onSight?.(news.sight);
  });

  const rfb = new RFB(parent, socket);
  rfb.viewOnly = true;
  rfb.scaleViewport = true;
  rfb.background = "transparent";
  const connection: Connection = {
    rfb,
    ask: (type) => socket.send(JSON.stringify({ type })),
    setDriving: (isDriving) => {
      rfb.viewOnly = !isDriving;
      if (isDriving) rfb.focus({ preventScroll: true });
    },
    setZoomed: (isZoomed) => {
      rfb.scaleViewport = !isZoomed;
      rfb.clipViewport = rfb.dragViewport = isZoomed;
    },
    close: () => {
      if (!hasEnded) rfb.disconnect();
      hasEnded = true;
    },
  };
  rfb.addEventListener("connect", () => listener.onOpen?.(connection));
  rfb.addEventListener("clipboard", ({ detail }) => listener.onCopy?.(detail.text));
  rfb.addEventListener("disconnect", () => {
    if (hasEnded) return;
    hasEnded = true;
    listener.onEnd?.(failure);
  });
  return connection;
}
