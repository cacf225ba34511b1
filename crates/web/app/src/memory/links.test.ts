import { expect, test } from "vitest";

import { linkedName, splitLinks } from "./links";

test("a link leads to its name, whatever that holds", () => {
  const nodes = splitLinks("See [[C# & 100%|the language]], [[ ]] and [[取消]].");
  const links = nodes.filter(({ type }) => type === "link");
  expect(links.map(({ url }) => linkedName(url))).toEqual(["C# & 100%", "取消"]);
  const shown = nodes.map(({ value, children }) => value ?? children?.[0]?.value).join("");
  expect(shown).toBe("See the language, [[ ]] and 取消.");
  expect(linkedName("https://example.com/#name:name=x")).toBeNull();
});
