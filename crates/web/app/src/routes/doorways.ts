// Pages without the sidebar: set-up, and those that a link from elsewhere opens.
import { createRoute, lazyRouteComponent } from "@tanstack/react-router";

import { JoinPage } from "../account/JoinPage";
import { root, signedIn } from "./frames";

const join = createRoute({ getParentRoute: () => root, path: "join", component: JoinPage });
const reset = createRoute({
  getParentRoute: () => root,
  path: "reset",
  component: lazyRouteComponent(() => import("../signin/ResetPage"), "ResetPage"),
});
const ssoCallback = createRoute({
  getParentRoute: () => root,
  path: "sso/callback",
  component: lazyRouteComponent(() => import("../signin/SsoCallbackPage"), "SsoCallbackPage"),
});
const shared = createRoute({
  getParentRoute: () => root,
  path: "shared",
  component: lazyRouteComponent(() => import("../shares/SharedPage"), "SharedPage"),
});

export const publicDoorways = [join, reset, ssoCallback, shared] as const;

const setup = createRoute({
  getParentRoute: () => signedIn,
  path: "setup",
  component: lazyRouteComponent(() => import("../providers/SetupPage"), "SetupPage"),
});
const internetSetup = createRoute({
  getParentRoute: () => signedIn,
  path: "setup/internet",
  component: lazyRouteComponent(() => import("../internet/InternetSetupPage"), "InternetSetupPage"),
});
const recoverySetup = createRoute({
  getParentRoute: () => signedIn,
  path: "setup/recovery",
  component: lazyRouteComponent(() => import("../backups/RecoverySetupPage"), "RecoverySetupPage"),
});
const oauthCallback = createRoute({
  getParentRoute: () => signedIn,
  path: "oauth/callback",
  component: lazyRouteComponent(() => import("../connectors/CallbackPage"), "CallbackPage"),
});
const consent = createRoute({
  getParentRoute: () => signedIn,
  path: "oauth/authorize",
  component: lazyRouteComponent(() => import("../mcp/ConsentPage"), "ConsentPage"),
});
const device = createRoute({
  getParentRoute: () => signedIn,
  path: "device",
  component: lazyRouteComponent(() => import("../signin/DevicePage"), "DevicePage"),
});
const openPreview = createRoute({
  getParentRoute: () => signedIn,
  path: "open-preview",
  component: lazyRouteComponent(() => import("../previews/OpenPage"), "OpenPreviewPage"),
});
const openEditor = createRoute({
  getParentRoute: () => signedIn,
  path: "open-editor",
  component: lazyRouteComponent(() => import("../previews/OpenPage"), "OpenEditorPage"),
});

export const doorways = [
  setup,
  internetSetup,
  recoverySetup,
  oauthCallback,
  consent,
  device,
  openPreview,
  openEditor,
] as const;
