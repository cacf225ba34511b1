// What docs/limits.md says that the app draws at most.

import type { Terminal } from "@xterm/xterm";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, test, vi } from "vitest";

import { attach } from "./box/attach";
import { readPreview } from "./box/transfer";
import { Highlighted } from "./conversation/Highlighted";
import { Changes } from "./generations/Changes";

const server = vi.hoisted(() => ({ socket: {} as WebSocket, file: "" }));
vi.mock("./api/client", () => ({
  api: { GET: () => undefined },
  bodyOf: () => new Blob([server.file]).stream(),
  openSocket: () => server.socket,
}));

test("code of more than 20,000 characters is plain", () => {
  const drawn = (length: number) =>
    renderToStaticMarkup(<Highlighted language="json" code={"1".padEnd(length)} />);
  expect([drawn(20_000), drawn(20_001)].map((html) => html.includes("<span"))).toEqual([true, false]);
});

test("a diff of a generation draws 2,000 lines, and counts the rest", () => {
  const diff = "+tea\n".repeat(2_007);
  const html = renderToStaticMarkup(<Changes changes={[{ kind: "added", title: "skill", diff }]} />);
  expect(html.match(/tea</g)).toHaveLength(2_000);
  expect(html).toMatch(/\b7 more/);
});

test.each([
  [256 * 1024, false],
  [256 * 1024 + 1, true],
])("a preview of %i bytes has 256 KiB", async (size, cut) => {
  server.file = "a".repeat(size);
  expect(await readPreview({ agent: "assistant" }, "file")).toEqual({ text: "a".repeat(256 * 1024), cut });
});

test("a terminal drops output while 8 MiB wait to be drawn", () => {
  vi.stubGlobal("WebSocket", { OPEN: 1, CONNECTING: 0 });
  const waiting: (() => void)[] = [];
  const terminal = {
    onData: vi.fn(),
    onBinary: vi.fn(),
    onResize: vi.fn(),
    write: (_: Uint8Array, drawn: () => void) => waiting.push(drawn),
  };
  attach(terminal as unknown as Terminal, { path: "/attach" }, vi.fn());
  const print = () => {
    server.socket.onmessage?.({ data: new ArrayBuffer(1024 * 1024) } as MessageEvent);
  };
  for (let frame = 0; frame < 9; frame++) print();
  expect(waiting).toHaveLength(8);
  waiting[0]?.();
  print();
  expect(waiting).toHaveLength(9);
});
