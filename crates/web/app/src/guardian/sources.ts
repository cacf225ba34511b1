import type { MarkSource } from "../api/types";

const words: Record<MarkSource["kind"], (name: string) => string> = {
  web: (host) => host,
  search: () => "a web search",
  connector: (name) => `the connector ${name}`,
  webhook: (name) => `the webhook ${name}`,
  workflow: (name) => `the result of the workflow ${name}`,
  provider: (feature) => `the model provider’s ${feature}`,
  agent: (name) => `what the agent ${name} had read`,
};

/** To follow “has read”. `more` counts those that are left out. */
export function sourceList(read: MarkSource[], more = 0) {
  const names = read.map(({ kind, name }) => words[kind](name));
  return new Intl.ListFormat("en").format(more > 0 ? [...names, `${more} more`] : names);
}
