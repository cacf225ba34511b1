/** What we use of noVNC, which ships no types. */
declare module "@novnc/novnc" {
  export default class RFB {
    /** `channel` is a WebSocket, or acts as one. */
    constructor(target: HTMLElement, channel: object);
    viewOnly: boolean;
    scaleViewport: boolean;
    clipViewport: boolean;
    dragViewport: boolean;
    background: string;
    addEventListener(type: "connect" | "disconnect", listener: () => void): void;
    addEventListener(type: "clipboard", listener: (event: CustomEvent<{ text: string }>) => void): void;
    /** Without `down`, a press and a release. */
    sendKey(keysym: number, code: string | null, down?: boolean): void;
    clipboardPasteFrom(text: string): void;
    focus(options?: FocusOptions): void;
    disconnect(): void;
  }
}
