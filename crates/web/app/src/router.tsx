import {
  createRootRoute,
  createRoute,
  createRouter,
  lazyRouteComponent,
  Navigate,
} from "@tanstack/react-router";

import { JoinPage } from "./account/JoinPage";
import { SignedIn } from "./account/SignedIn";
import { Workspace } from "./conversation/Workspace";
import { CrashPage, MissingPage } from "./shell/DeadEnds";
import { Shell } from "./shell/Shell";

const root = createRootRoute();
const join = createRoute({ getParentRoute: () => root, path: "join", component: JoinPage });
const signedIn = createRoute({ getParentRoute: () => root, id: "signed-in", component: SignedIn });

const setup = createRoute({
  getParentRoute: () => signedIn,
  path: "setup",
  component: lazyRouteComponent(() => import("./providers/SetupPage"), "SetupPage"),
});
const shell = createRoute({ getParentRoute: () => signedIn, id: "shell", component: Shell });

// One component serves both paths, so that a terminal or an upload outlives a change of conversation.
const workspace = createRoute({ getParentRoute: () => shell, id: "workspace", component: Workspace });
const newConversation = createRoute({ getParentRoute: () => workspace, path: "/" });
const conversation = createRoute({ getParentRoute: () => workspace, path: "c/$conversation" });

const settingsHome = createRoute({
  getParentRoute: () => shell,
  path: "settings",
  component: () => <Navigate to="/settings/$section" params={{ section: "account" }} replace />,
});
const settings = createRoute({
  getParentRoute: () => shell,
  path: "settings/$section",
  component: lazyRouteComponent(() => import("./settings/SettingsPage"), "SettingsPage"),
});

export const router = createRouter({
  routeTree: root.addChildren([
    join,
    signedIn.addChildren([
      setup,
      shell.addChildren([workspace.addChildren([newConversation, conversation]), settingsHome, settings]),
    ]),
  ]),
  defaultPreload: "intent",
  defaultErrorComponent: CrashPage,
  defaultNotFoundComponent: MissingPage,
  notFoundMode: "root",
});

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}
