// Servers on loopback that stand for the world outside a box. Each is a fixture, and ends with its test.
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

interface Received {
  method: string;
  url: URL;
  authorization: string | undefined;
  body: string;
}

interface Answer {
  status?: number;
  headers?: Record<string, string>;
  json?: object;
}

export interface Server {
  /** With its port. */
  host: string;
  url: string;
  received: Received[];
}

async function serve(answer: (request: Received) => Answer, run: (server: Server) => Promise<void>) {
  const received: Received[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const url = new URL(request.url ?? "/", `http://${request.headers.host}`);
      const seen = { method: request.method ?? "", url, authorization: request.headers.authorization, body };
      received.push(seen);
      const { status = 200, headers, json } = answer(seen);
      response.writeHead(status, { ...(json && { "Content-Type": "application/json" }), ...headers });
      response.end(json && JSON.stringify(json));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  try {
    await run({ host, url: `http://${host}`, received });
  } finally {
    server.close();
    server.closeAllConnections();
  }
}

/** It answers with the credential that it was sent, as a careless API might. */
export function withSite(run: (site: Server) => Promise<void>) {
  return serve(({ authorization }) => ({ json: { you_sent: authorization } }), run);
}

/** The one token that the MCP server takes, and that its OAuth gives out. */
export const MCP_TOKEN = "token-of-the-ticket-server";

interface Call {
  id?: number | string;
  method: string;
  params?: { protocolVersion?: string; arguments?: { title?: string } };
}

/** Each of `tools` answers with `said`. */
function answerCall({ id, method, params }: Call, tools: object[], said: string): Answer {
  if (id === undefined) return { status: 202 };
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "tickets", version: "1" },
    },
    "tools/list": { tools },
    "tools/call": { content: [{ type: "text", text: said }] },
  }[method];
  const outcome = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  return { json: { jsonrpc: "2.0", id, ...outcome } };
}

const taking = (name: string) => ({ type: "object", properties: { [name]: { type: "string" } } });

function openTicket(call: Call) {
  const tool = { name: "open", description: "Opens a ticket.", inputSchema: taking("title") };
  return answerCall(call, [tool], `Opened ${call.params?.arguments?.title}`);
}

/** An MCP server with the tools `list_issues` and `close_issue`, which asks for no sign-in. */
export function withTracker(issues: object[], run: (server: Server) => Promise<void>) {
  const tools = [
    { name: "list_issues", description: "Lists issues.", inputSchema: taking("since") },
    { name: "close_issue", description: "Closes an issue.", inputSchema: taking("id") },
  ];
  const answer = ({ method, body }: Received) =>
    method === "POST" ? answerCall(JSON.parse(body) as Call, tools, JSON.stringify(issues)) : { status: 405 };
  return serve(answer, run);
}

/** An MCP server at `/mcp` with the tool `open`, and an OAuth server that consents at once. */
export function withTicketServer(run: (server: Server) => Promise<void>) {
  // It reads as a number, and would not survive a router that took it for one.
  const code = "1e5";
  let challenge: string | null = null;

  return serve(({ method, url: { origin, pathname, searchParams }, authorization, body }) => {
    const metadata = "/.well-known/oauth-protected-resource/mcp";
    switch (pathname) {
      case "/mcp":
        if (authorization !== `Bearer ${MCP_TOKEN}`)
          return {
            status: 401,
            headers: { "WWW-Authenticate": `Bearer resource_metadata="${origin}${metadata}"` },
          };
        return method === "POST" ? openTicket(JSON.parse(body) as Call) : { status: 405 };
      case metadata:
        return { json: { resource: `${origin}/mcp`, authorization_servers: [origin] } };
      case "/.well-known/oauth-authorization-server":
        return {
          json: {
            issuer: origin,
            authorization_endpoint: `${origin}/authorize`,
            token_endpoint: `${origin}/token`,
            registration_endpoint: `${origin}/register`,
            response_types_supported: ["code"],
            code_challenge_methods_supported: ["S256"],
          },
        };
      case "/register":
        return { status: 201, json: { ...(JSON.parse(body) as object), client_id: randomUUID() } };
      case "/authorize": {
        challenge = searchParams.get("code_challenge");
        const query = new URLSearchParams({ code, state: searchParams.get("state") ?? "" });
        return { status: 302, headers: { Location: `${searchParams.get("redirect_uri")}?${query}` } };
      }
      case "/token": {
        const form = new URLSearchParams(body);
        const proof = createHash("sha256")
          .update(form.get("code_verifier") ?? "")
          .digest("base64url");
        if (form.get("code") !== code || proof !== challenge)
          return { status: 400, json: { error: "invalid_grant" } };
        return { json: { access_token: MCP_TOKEN, token_type: "Bearer", expires_in: 3600 } };
      }
      default:
        return { status: 404 };
    }
  }, run);
}

export interface BotApi extends Server {
  /** Sends the bot a message, from the account `@ada_l`. */
  say: (text: string) => void;
}

/** Enough of Telegram's Bot API to link an account. */
export function withBotApi(run: (server: BotApi) => Promise<void>) {
  const updates: object[] = [];
  const sender = { from: { id: 7, username: "ada_l" }, chat: { id: 7, type: "private" } };
  const say = (text: string) => updates.push({ update_id: Date.now(), message: { ...sender, text } });
  function answer({ url }: Received) {
    const result = url.pathname.endsWith("/getUpdates")
      ? updates.splice(0)
      : { id: 42, username: "house_bot" };
    return { json: { ok: true, result } };
  }
  return serve(answer, (server) => run({ ...server, say }));
}
