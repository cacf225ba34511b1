import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { defineConfig } from "@playwright/test";

const WHOLE_BROWSERS = ["chromium", "chromium-browser", "google-chrome"];

/** These need what Chromium's headless shell lacks, such as notifications. The rest run a third quicker in it. */
const NEED_WHOLE_BROWSER = ["notifications.spec.ts"];

function findChromium(names: string[]): string {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const candidates = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!found) throw new Error("The browser tests need Chromium. Install it, or name it in $CHROMIUM.");
  return found;
}

function launch(names: string[]) {
  return {
    launchOptions: {
      executablePath: findChromium(names),
      args: [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-quic",
        "--disable-sync",
        "--no-first-run",
        "--no-proxy-server",
        // Browsers trust loopback addresses as they do HTTPS. Under this name they do not.
        "--host-resolver-rules=MAP rowhouse.test 127.0.0.1, MAP *.previews.test 127.0.0.1",
      ],
    },
  };
}

export default defineConfig({
  testDir: "e2e",
  reporter: "list",
  forbidOnly: true,
  workers: "50%",
  // Tests wait for what they expect and never for a time, so these only bound a failure.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
  },
  projects: [
    {
      name: "shell",
      testIgnore: NEED_WHOLE_BROWSER,
      use: launch(["chromium-headless-shell", ...WHOLE_BROWSERS]),
    },
    { name: "whole", testMatch: NEED_WHOLE_BROWSER, use: launch(WHOLE_BROWSERS) },
  ],
});
