// A real OpenID Connect provider: `oidc-provider`, as `xtask/peers/identity.js` sets it up.
import { fileURLToPath } from "node:url";

import { start, stop } from "./stack";

export interface IdentityProvider {
  issuer: string;
  client_id: string;
  client_secret: string;
  /** Changes whom it knows, or how it spoils its tokens. */
  steer: (scene: object) => Promise<unknown>;
}

const SCRIPT = fileURLToPath(new URL("../../../../../xtask/peers/identity.js", import.meta.url));

export async function withIdentityProvider(site: string, run: (provider: IdentityProvider) => Promise<void>) {
  const client_secret = "the client's secret";
  const args = [SCRIPT, `${site}/sso/callback`];
  const { child, printed } = await start(process.execPath, args, { CLIENT_SECRET: client_secret }, /^\{.*/);
  const { issuer } = JSON.parse(printed) as { issuer: string };
  const steer = (scene: object) =>
    fetch(`${issuer}/test/steer`, { method: "POST", body: JSON.stringify(scene) });
  try {
    await run({ issuer, client_id: "rowhouse", client_secret, steer });
  } finally {
    await stop(child);
  }
}
