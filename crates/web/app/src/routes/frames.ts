// The routes that others hang under.
import { createRootRoute, createRoute } from "@tanstack/react-router";

import { SignedIn } from "../account/SignedIn";
import { Shell } from "../shell/Shell";

export const root = createRootRoute();
export const signedIn = createRoute({ getParentRoute: () => root, id: "signed-in", component: SignedIn });
export const shell = createRoute({ getParentRoute: () => signedIn, id: "shell", component: Shell });
