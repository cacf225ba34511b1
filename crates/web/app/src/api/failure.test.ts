import { expect, test } from "vitest";

import { Failure } from "./failure";

test("a problem gives its cause and remedy", () => {
  const body = JSON.stringify({ detail: "There is no model.", remedy: "Add one.", code: "no_model" });
  expect(Failure.fromReply(409, body)).toMatchObject({
    message: "There is no model.",
    remedy: "Add one.",
    code: "no_model",
  });
});

test.each(["<h1>Bad Gateway</h1>", "", "null", `{"error": "down"}`])(
  "a proxy's %j still gives both",
  (body) => {
    const { message, remedy } = Failure.fromReply(502, body);
    expect(message).toContain("502");
    expect(remedy).toContain("Try again");
  },
);
