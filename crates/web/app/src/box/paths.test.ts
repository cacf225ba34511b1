import { expect, test } from "vitest";

import { trailTo } from "./paths";

test.each([
  ["/home/agent", ["Home /home/agent"]],
  ["/home/agent/a b/c", ["Home /home/agent", "a b /home/agent/a b", "c /home/agent/a b/c"]],
  ["/home/agents", ["Root /", "home /home", "agents /home/agents"]],
])("the trail to %s", (path, expected) => {
  expect(trailTo(path).map((step) => `${step.name} ${step.path}`)).toEqual(expected);
});
