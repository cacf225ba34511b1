// Runs the generic scenarios of the MCP conformance suite against the agent `assistant` at $URL. The suite sends
// no credential, so a proxy on the loopback adds $TOKEN, and changes nothing else.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream";

const SUITE = join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
const EXCUSED = join(import.meta.dirname, "conformance-excused.yaml");

const BOTH = ["tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"];
const SCENARIOS = {
  "2025-11-25": [...BOTH, "server-initialize", "server-session-lifecycle", "ping"],
  "2026-07-28": [...BOTH, "server-stateless", "caching", "http-header-validation"],
};

const proxy = createServer((asked, reply) => {
  const headers = { ...asked.headers, authorization: `Bearer ${process.env.TOKEN}` };
  const passed = request(`${process.env.URL}/mcp/assistant`, { method: asked.method, headers }, (answer) => {
    pipeline(answer, reply.writeHead(answer.statusCode, answer.headers), () => {});
  });
  pipeline(asked, passed, (error) => error && reply.destroy());
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${proxy.address().port}/mcp`;

async function run(...options) {
  const [code] = await once(spawn(process.execPath, [SUITE, ...options], { stdio: "inherit" }), "exit");
  if (code !== 0) process.exitCode = 1;
}

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  const options = ["server", "--url", url, "--spec-version", revision, "--expected-failures", EXCUSED];
  for (const scenario of scenarios) await run(...options, "--scenario", scenario);
}
await run("authorization", "--url", process.env.URL, "--scenario", "authorization-server-metadata-endpoint");
proxy.close().closeAllConnections();
