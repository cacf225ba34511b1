// A real `rowhouse up` on a new data folder, and the test kit's scripted model.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

interface Model {
  openai_url: string;
  anthropic_url: string;
  key: string;
  name: string;
}

type Cue = { after: string } & ({ text: string } | { tool: string; arguments: object });

export interface Stack {
  url: string;
  /** The data folder. */
  data: string;
  /** The link that `up` printed for the operator. */
  setupLink: string;
  model: Model;
  /** Has the model answer by the first cue whose `after` is in its last message or result. */
  script: (cues: Cue[]) => Promise<void>;
  /** Starts a command in the server's own shell, and waits for it to print `pattern`. */
  command: (args: string[], pattern: RegExp) => Promise<string>;
  /** Stops the server and starts it again at the same address, with `meanwhile` run in between. */
  restart: (meanwhile: () => Promise<void>) => Promise<void>;
}

export function binary(variable: string, name: string) {
  return (
    process.env[variable] ?? fileURLToPath(new URL(`../../../../../target/debug/${name}`, import.meta.url))
  );
}

/** Starts a program with nothing of our environment but PATH, and waits for it to print `pattern`. */
export async function start(program: string, args: string[], env: Record<string, string>, pattern: RegExp) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...env } });
  let log = "";
  child.stderr.on("data", (chunk) => (log += chunk));
  const printed = await new Promise<string>((resolve, reject) => {
    child.on("error", reject);
    child.on("close", () => reject(new Error(`${program} ended before it was ready:\n${log}`)));
    createInterface(child.stdout).on("line", (line) => {
      const match = pattern.exec(line);
      if (match) resolve(match[0]);
    });
  });
  return { child, printed };
}

export async function stop(child: ChildProcess) {
  if (child.kill("SIGTERM")) await once(child, "exit");
}

export async function withStack(botApi: string, upArgs: string[], run: (stack: Stack) => Promise<void>) {
  const scripted = await start(binary("SCRIPTED_MODEL_BIN", "scripted-model"), [], {}, /^\{.*/);
  const model = JSON.parse(scripted.printed) as Model;
  const folder = await mkdtemp(join(tmpdir(), "rowhouse-browser-"));
  let server: ChildProcess | undefined;

  async function up(listen: string, pattern: RegExp) {
    const args = ["up", "--data", join(folder, "data"), "--listen", listen, "--model-titles", "false"];
    args.push("--telegram-api", botApi, ...upArgs);
    const env = { HOME: folder, OPENAI_API_KEY: model.key, OPENAI_BASE_URL: model.openai_url };
    const { child, printed } = await start(binary("ROWHOUSE_BIN", "rowhouse"), args, env, pattern);
    server = child;
    return printed;
  }

  try {
    const setupLink = await up("127.0.0.1:0", /http:\/\/\S+\/join#\S+/);
    const { origin, host } = new URL(setupLink);
    const restart = async (meanwhile: () => Promise<void>) => {
      if (server) await stop(server);
      await meanwhile();
      await up(host, /http:\/\//);
    };
    const command = async (args: string[], pattern: RegExp) => {
      const env = { HOME: folder, ROWHOUSE_DATA: join(folder, "data") };
      return (await start(binary("ROWHOUSE_BIN", "rowhouse"), args, env, pattern)).printed;
    };
    const script = async (cues: Cue[]) => {
      scripted.child.stdin.write(`${JSON.stringify(cues)}\n`);
      await once(scripted.child.stdout, "data");
    };
    await run({ url: origin, data: join(folder, "data"), setupLink, model, script, command, restart });
  } finally {
    if (server) await stop(server);
    await stop(scripted.child);
    await rm(folder, { recursive: true, force: true });
  }
}
