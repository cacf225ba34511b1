import { createRouter } from "@tanstack/react-router";

import { CrashPage, UnknownAddress } from "../shell/DeadEnds";
import { doorways, publicDoorways } from "./doorways";
import { root, signedIn } from "./frames";
import { pages } from "./pages";

export const router = createRouter({
  routeTree: root.addChildren([...publicDoorways, signedIn.addChildren([...doorways, pages])]),
  // The default reads values as JSON and writes them back, which would change an OAuth code such as `1e5`.
  parseSearch: (search) => Object.fromEntries(new URLSearchParams(search)),
  stringifySearch: (values) => new URLSearchParams(values).toString().replace(/^(?=.)/, "?"),
  defaultPreload: "intent",
  defaultErrorComponent: CrashPage,
  defaultNotFoundComponent: UnknownAddress,
  notFoundMode: "root",
});

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}
