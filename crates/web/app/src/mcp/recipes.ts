// What to paste into each MCP client. An agent's name and a token hold nothing that a shell would read.

export interface Target {
  origin: string;
  agent: string;
  /** Without one, the client signs in. */
  token?: string;
}

interface Recipe {
  /** Where the lines go. */
  where: string;
  language: "sh" | "json";
  code: string;
}

const address = ({ origin, agent }: Target) => `${origin}/mcp/${agent}`;
/** Some clients allow no dot in a server's name. */
const name = ({ agent }: Target) => `rowhouse-${agent.replaceAll(".", "-")}`;
const headers = ({ token }: Target) => (token ? { headers: { Authorization: `Bearer ${token}` } } : {});

const commands = (...lines: string[]): Recipe => ({
  where: "Run this in a terminal.",
  language: "sh",
  code: lines.join("\n"),
});

const file = (where: string, key: string, target: Target, server: object): Recipe => ({
  where: `Add this to ${where}.`,
  language: "json",
  code: JSON.stringify({ [key]: { [name(target)]: server } }, null, 2),
});

export const recipes = {
  "Claude Code": (target) => {
    const add = `claude mcp add --transport http ${name(target)} '${address(target)}'`;
    return target.token
      ? commands(`${add} \\`, `  --header 'Authorization: Bearer ${target.token}'`)
      : commands(add, `claude mcp login ${name(target)}`);
  },
  Codex: (target) => {
    const add = `codex mcp add ${name(target)} --url '${address(target)}'`;
    if (!target.token) return commands(add);
    const lines = [`export ROWHOUSE_MCP_TOKEN=${target.token}`, `${add} \\`];
    return {
      ...commands(...lines, "  --bearer-token-env-var ROWHOUSE_MCP_TOKEN"),
      where: "Run this in a terminal, and keep the first line in your shell’s profile.",
    };
  },
  Cursor: (target) =>
    file("~/.cursor/mcp.json", "mcpServers", target, { url: address(target), ...headers(target) }),
  OpenCode: (target) =>
    file("opencode.json", "mcp", target, { type: "remote", url: address(target), ...headers(target) }),
  "VS Code": (target) =>
    file("the file that “MCP: Open User Configuration” opens", "servers", target, {
      type: "http",
      url: address(target),
      ...headers(target),
    }),
  "Any client, over stdio": (target) => {
    const { origin, agent, token } = target;
    const env = token ? { env: { ROWHOUSE_URL: origin, ROWHOUSE_TOKEN: token } } : {};
    const where = token ? "the client’s settings" : `the client’s settings, after “rowhouse login ${origin}”`;
    return file(where, "mcpServers", target, {
      command: "rowhouse",
      args: ["mcp", "--agent", agent],
      ...env,
    });
  },
} satisfies Record<string, (target: Target) => Recipe>;

export type ClientName = keyof typeof recipes;
