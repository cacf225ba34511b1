// A row or two for each list in the settings: an ordinary one, and one whose names are long.
import { randomBytes } from "node:crypto";

import type { Api } from "../support/fixtures";
import { MCP_TOKEN, type Server } from "../support/servers";
import { LONG_HOST, LONG_TEXT, longName } from "./words";

const SKILL = `---\nname: ${longName()}\ndescription: ${LONG_TEXT}\n---\nGreet warmly.\n`;

function sshKey() {
  const blob = Buffer.concat([Buffer.from("\0\0\0\x0bssh-ed25519\0\0\0\x20"), randomBytes(32)]);
  return `ssh-ed25519 ${blob.toString("base64")}`;
}

export async function fillSettings(api: Api, site: Server, tracker: Server) {
  const name = longName();
  const { items: models } = await api<{ items: { id: string }[] }>("GET", "/models");
  const calls: Parameters<Api>[] = [
    ["PUT", `/models/${models[0]?.id}/price`, { input_price: 3, output_price: 15 }],
    ["PATCH", "/org", { display_name: "Lovelace and Daughters Wholesale Trading Company" }],
    ["POST", "/orgs", { name }],
    ["POST", "/teams", { name }],
    ["POST", "/members", { name: longName(48), role: "viewer" }],
    ["POST", "/agents", { name, description: LONG_TEXT }],
    ["POST", "/providers", { name, api: "openai", url: `${site.url}/${name}`, models: [longName(90)] }],
    ["POST", "/tokens", { label: longName(60), scopes: ["read", "chat"] }],
    ["POST", "/mcp-clients", { agent: "assistant", label: longName(60) }],
    ["POST", "/ssh/keys", { label: name, public_key: sshKey() }],
    ["POST", "/triggers", { name, agent: "assistant", prompt: LONG_TEXT }],
    ["PUT", "/instructions", { text: LONG_TEXT }],
    ["POST", "/library?kind=skill&file_name=SKILL.md", Buffer.from(SKILL)],
    ["POST", "/egress/rules", { effect: "allow", host: "docs.invalid" }],
    ["POST", "/egress/rules", { effect: "deny", host: LONG_HOST, methods: ["POST"], path: `/${name}` }],
    ["POST", "/egress/openings", { host: site.host }],
    ["PUT", "/secrets/SITE_KEY", { value: "the-value", hosts: [site.host], plain_http: true }],
    ["PUT", `/secrets/${name.toUpperCase()}`, { value: "another-value", hosts: [LONG_HOST] }],
    ["POST", "/connectors", { name: "tracker", url: `${tracker.url}/mcp`, auth: "token", token: MCP_TOKEN }],
    ["POST", "/policies", { kind: "connector", subject: `tracker/${name}`, effect: "ask" }],
    ["POST", "/guardian/exemptions", { kind: "secret", subject: name.toUpperCase(), host: LONG_HOST }],
    ["PUT", "/budgets", { scope: "team", period: "month", unit: "usd", limit: 250 }],
    ["PUT", "/budgets", { scope: "member", member: longName(48), period: "day", unit: "tokens", limit: 1e9 }],
    ["PUT", "/quotas", { scope: "team", name: "turns_per_hour", amount: 1_000 }],
    ["PUT", "/telegram/bot", { token: "42:for-the-server-on-loopback" }],
  ];
  for (const call of calls) await api(...call);
}
