import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";

import { Markdown } from "./Markdown";

const render = (text: string) => renderToStaticMarkup(<Markdown text={text} />);

test.each([
  "![a](https://example.com/a.png)",
  "![a][b]\n\n[b]: https://example.com/a.png",
  `<img src="https://example.com/a.png">`,
  "<script>alert(1)</script>",
  `text <iframe src="https://example.com"></iframe>`,
  "<style>p { color: red }</style>",
])("%j makes no element that fetches or runs", (text) => {
  expect(render(text)).not.toMatch(/<(img|script|iframe|style|link)/);
});

test.each(["javascript:alert(1)", "data:text/html,a", "/api/v1/me", "//example.com", "report.html"])(
  "%s is no link",
  (address) => expect(render(`[a](${address})`)).not.toContain("<a"),
);

test("a link to the web opens apart from the app", () => {
  expect(render("[a](https://example.com)")).toContain(`target="_blank" rel="noopener noreferrer"`);
});
