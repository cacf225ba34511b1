// A server that has been in use for a while, so that each page has something to show.
import type { Api } from "../support/fixtures";
import type { Server } from "../support/servers";
import type { Stack } from "../support/stack";
import { converse, everyCard, repairReport } from "./conversations";
import { fillSettings } from "./settings";
import { LONG_HOST, LONG_TEXT, longName } from "./words";
import { fillWorkshop } from "./workshop";

const NOTE = `Deploys go out on Tuesdays after the tests pass.\nAsk [[Grace]] first.\n${LONG_TEXT}`;

const pathOf = (url: string) => url.slice(new URL(url).origin.length);

/** Gives the addresses that no link in the sidebar or the settings leads to. */
export async function furnish(api: Api, stack: Stack, site: Server, tracker: Server) {
  await fillSettings(api, site, tracker);
  const [plain, long] = [await repairReport(api, stack), await everyCard(api)];
  await api("PATCH", `/conversations/${await converse(api, "Plan the Lisbon trip")}`, { archived: true });
  const project = await api<{ id: string }>("POST", "/projects", {
    name: longName(60),
    agent: "assistant",
    instructions: LONG_TEXT,
  });

  await api("POST", "/memories", { title: "Deploys", text: `${NOTE}\nNever on Fridays.` });
  await api("POST", "/memories", { title: longName(60), text: NOTE });
  await api("POST", "/memories", { fact: { subject: "Grace", relation: "looks after", object: "Deploys" } });
  await api("POST", "/reminders", { text: LONG_TEXT, at: "in 1s" });
  await api("PUT", "/briefing", { agent: "assistant", at: "07:30" });
  const when = { cron: "0 9 * * 1" };
  await api("POST", "/schedules", { name: longName(60), agent: "assistant", prompt: LONG_TEXT, when });
  await api("POST", "/checkpoints?agent=assistant", { name: longName(64) });

  // The first marks the box for the Guardian. The second asks for approval, before its name is looked up.
  const curl = `curl -s --noproxy '' -H "Authorization: $SITE_KEY" ${site.url}/orders http://x${LONG_HOST}/`;
  await api("POST", "/agents/assistant/exec", { command: ["sh", "-c", curl] });

  return [
    `/c/${plain}`,
    `/c/${long}`,
    "/search?q=supplier",
    "/memory?view=graph",
    `/projects/${project.id}`,
    ...(await fillRoom(api)),
    ...(await fillWorkshop(api, stack)),
    ...(await doorways(api, stack, site, plain)),
  ];
}

async function fillRoom(api: Api) {
  const [slug, name] = [longName(), longName(30)];
  await api("POST", "/rooms", { slug, instructions: LONG_TEXT });
  await api("POST", `/rooms/${slug}/threads`, { name });
  const script = `echo "$0" > threads/${name}/${longName(70)}.md`;
  await api("POST", `/rooms/${slug}/exec`, { command: ["sh", "-c", script, LONG_TEXT] });
  for (const text of [LONG_TEXT, "@assistant What is left to do?"])
    await api("POST", `/rooms/${slug}/messages`, { text });
  return [`/rooms/${slug}`, `/rooms/${slug}/threads/${name}`];
}

/** The pages that a link from elsewhere opens. */
async function doorways(api: Api, stack: Stack, site: Server, conversation: string) {
  const link = async (path: string, body: object) =>
    pathOf((await api<{ url: string }>("POST", path, body)).url);
  const client = { client_name: longName(60), redirect_uris: [`${site.url}/back`] };
  const registered = await fetch(`${stack.url}/oauth/register`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(client),
  });
  const consent = new URLSearchParams({
    response_type: "code",
    client_id: ((await registered.json()) as { client_id: string }).client_id,
    redirect_uri: `${site.url}/back`,
    code_challenge: "c".repeat(43),
    code_challenge_method: "S256",
    resource: `${stack.url}/mcp/assistant`,
  });
  return [
    await link("/members", { name: "grace" }),
    await link("/shares", { conversation, people: ["ada"], with_work: true }),
    `/oauth/authorize?${consent}`,
  ];
}
