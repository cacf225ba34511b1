// Something on each of the workshop's pages.
import { expect } from "@playwright/test";

import type { Api } from "../support/fixtures";
import type { Stack } from "../support/stack";
import { LONG_TEXT, longName } from "./words";

const NAME = longName();

const WORKFLOW = `name = "${NAME}"
description = "${LONG_TEXT}"

[inputs.customer]
type = "string"
description = "Whose orders to add up."

[[step]]
name = "${longName(30)}"
script = 'echo "$WHO"; echo Worked. >&2'
env = { WHO = "{{ inputs.customer }}" }

[[step]]
name = "ask"
approval = "Send the sum to {{ inputs.customer }}?"
`;

const suiteCase = (name: string, expected: string) =>
  `[[case]]\nname = "${name}"\nprompt = "say: It is 5."\ncontains = ["${expected}"]\n`;

const GREETER = `name = "greeter"\ndescription = "Greets."\ndeliver = "{{ steps.greet.output }}"\n
[[step]]\nname = "greet"\nscript = "echo Hello"\n`;

/** Has the Builder answer `request` with a workflow that passes its one case. */
export const buildsGreeter = (request: string, summary: string) => [
  {
    after: request,
    tool: "hand_in",
    arguments: { kind: "cases", text: '[[case]]\nname = "it greets"\ncontains = ["Hello"]\n' },
  },
  {
    after: "Stored the cases",
    tool: "hand_in",
    arguments: { kind: "workflow", summary, text: GREETER },
  },
  { after: "End your turn now", text: "It is being tested." },
];

/** Gives the addresses of what it has made. */
export async function fillWorkshop(api: Api, stack: Stack) {
  const make = async (path: string, body: object) => (await api<{ id: string }>("POST", path, body)).id;
  const reaches = (path: string, state: Record<string, unknown>) =>
    expect.poll(() => api("GET", path), { timeout: 120_000 }).toMatchObject(state);

  await make("/workflows", { text: WORKFLOW });
  const run = await make(`/workflows/${NAME}/runs`, { inputs: { customer: longName(90) } });
  await api("PUT", `/suites/${NAME}`, { text: suiteCase("adds", "5") + suiteCase(longName(60), "6") });
  const evaluation = await make("/evaluations", { suite: NAME, agent: "assistant" });
  await stack.script(buildsGreeter("Greet me", LONG_TEXT));
  const commission = await make("/commissions", { agent: "assistant", text: `Greet me. ${LONG_TEXT}` });

  await reaches(`/commissions/${commission}`, { commission: { state: "proposed" } });
  await reaches(`/evaluations/${evaluation}`, { state: "failed" });
  await make("/optimizer/reviews", {});
  await reaches("/proposals", { items: expect.arrayContaining([expect.anything()]) });
  return [`workflows/${NAME}`, `runs/${run}`, `evaluations/${evaluation}`, `builder/${commission}`].map(
    (path) => `/workshop/${path}`,
  );
}
