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
const reset = createRoute({
  getParentRoute: () => root,
  path: "reset",
  component: lazyRouteComponent(() => import("./signin/ResetPage"), "ResetPage"),
});
const ssoCallback = createRoute({
  getParentRoute: () => root,
  path: "sso/callback",
  component: lazyRouteComponent(() => import("./signin/SsoCallbackPage"), "SsoCallbackPage"),
});
const shared = createRoute({
  getParentRoute: () => root,
  path: "shared",
  component: lazyRouteComponent(() => import("./shares/SharedPage"), "SharedPage"),
});
const signedIn = createRoute({ getParentRoute: () => root, id: "signed-in", component: SignedIn });

const setup = createRoute({
  getParentRoute: () => signedIn,
  path: "setup",
  component: lazyRouteComponent(() => import("./providers/SetupPage"), "SetupPage"),
});
const internetSetup = createRoute({
  getParentRoute: () => signedIn,
  path: "setup/internet",
  component: lazyRouteComponent(() => import("./internet/InternetSetupPage"), "InternetSetupPage"),
});
const recoverySetup = createRoute({
  getParentRoute: () => signedIn,
  path: "setup/recovery",
  component: lazyRouteComponent(() => import("./backups/RecoverySetupPage"), "RecoverySetupPage"),
});
const oauthCallback = createRoute({
  getParentRoute: () => signedIn,
  path: "oauth/callback",
  component: lazyRouteComponent(() => import("./connectors/CallbackPage"), "CallbackPage"),
});
const consent = createRoute({
  getParentRoute: () => signedIn,
  path: "oauth/authorize",
  component: lazyRouteComponent(() => import("./mcp/ConsentPage"), "ConsentPage"),
});
const device = createRoute({
  getParentRoute: () => signedIn,
  path: "device",
  component: lazyRouteComponent(() => import("./signin/DevicePage"), "DevicePage"),
});
const openPreview = createRoute({
  getParentRoute: () => signedIn,
  path: "open-preview",
  component: lazyRouteComponent(() => import("./previews/OpenPage"), "OpenPreviewPage"),
});
const openEditor = createRoute({
  getParentRoute: () => signedIn,
  path: "open-editor",
  component: lazyRouteComponent(() => import("./previews/OpenPage"), "OpenEditorPage"),
});
const shell = createRoute({ getParentRoute: () => signedIn, id: "shell", component: Shell });

// One component serves both paths, so that a terminal or an upload outlives a change of conversation.
const workspace = createRoute({ getParentRoute: () => shell, id: "workspace", component: Workspace });
const newConversation = createRoute({
  getParentRoute: () => workspace,
  path: "/",
  validateSearch: ({ project }): { project?: string } => (typeof project === "string" ? { project } : {}),
});
const conversation = createRoute({
  getParentRoute: () => workspace,
  path: "c/$conversation",
  // The `seq` of the event to show.
  validateSearch: ({ at }): { at?: string } => (typeof at === "string" ? { at } : {}),
});
const search = createRoute({
  getParentRoute: () => shell,
  path: "search",
  validateSearch: ({ q }): { q?: string } => (typeof q === "string" ? { q } : {}),
  component: lazyRouteComponent(() => import("./history/SearchPage"), "SearchPage"),
});
const archive = createRoute({
  getParentRoute: () => shell,
  path: "archive",
  component: lazyRouteComponent(() => import("./history/ArchivePage"), "ArchivePage"),
});

const projects = createRoute({
  getParentRoute: () => shell,
  path: "projects",
  component: lazyRouteComponent(() => import("./projects/ProjectsPage"), "ProjectsPage"),
});
const project = createRoute({
  getParentRoute: () => shell,
  path: "projects/$project",
  component: lazyRouteComponent(() => import("./projects/ProjectPage"), "ProjectPage"),
});
const rooms = createRoute({
  getParentRoute: () => shell,
  path: "rooms",
  component: lazyRouteComponent(() => import("./rooms/RoomsPage"), "RoomsPage"),
});
const roomPage = {
  // `from` is the room that a thread has just left. `parseSearch` gives only texts.
  validateSearch: (search: Record<string, unknown>): { tab?: string; from?: string } => search,
  component: lazyRouteComponent(() => import("./rooms/RoomPage"), "RoomPage"),
};
const room = createRoute({ getParentRoute: () => shell, path: "rooms/$room", ...roomPage });
const thread = createRoute({ getParentRoute: () => shell, path: "rooms/$room/threads/$thread", ...roomPage });
const workbench = createRoute({
  getParentRoute: () => shell,
  path: "workbench",
  component: lazyRouteComponent(() => import("./workbench/WorkbenchPage"), "WorkbenchPage"),
});
const schedules = createRoute({
  getParentRoute: () => shell,
  path: "schedules",
  component: lazyRouteComponent(() => import("./schedules/SchedulesPage"), "SchedulesPage"),
});
const memory = createRoute({
  getParentRoute: () => shell,
  path: "memory",
  // `parseSearch` gives only texts.
  validateSearch: (search): { about?: string; place?: string; view?: string } => search,
  component: lazyRouteComponent(() => import("./memory/MemoryPage"), "MemoryPage"),
});

const workshop = createRoute({
  getParentRoute: () => shell,
  path: "workshop",
  component: lazyRouteComponent(() => import("./workshop/Workshop"), "Workshop"),
});
const workshopHome = createRoute({
  getParentRoute: () => workshop,
  path: "/",
  component: () => <Navigate to="/workshop/workflows" replace />,
});
const workflows = createRoute({
  getParentRoute: () => workshop,
  path: "workflows",
  component: lazyRouteComponent(() => import("./workflows/WorkflowsPage"), "WorkflowsPage"),
});
const workflow = createRoute({
  getParentRoute: () => workshop,
  path: "workflows/$workflow",
  component: lazyRouteComponent(() => import("./workflows/WorkflowPage"), "WorkflowPage"),
});
const workflowRun = createRoute({
  getParentRoute: () => workshop,
  path: "runs/$run",
  component: lazyRouteComponent(() => import("./workflows/RunPage"), "RunPage"),
});
const commissions = createRoute({
  getParentRoute: () => workshop,
  path: "builder",
  component: lazyRouteComponent(() => import("./builder/BuilderPage"), "BuilderPage"),
});
const commission = createRoute({
  getParentRoute: () => workshop,
  path: "builder/$id",
  component: lazyRouteComponent(() => import("./builder/CommissionPage"), "CommissionPage"),
});
const evaluations = createRoute({
  getParentRoute: () => workshop,
  path: "evaluations",
  component: lazyRouteComponent(() => import("./evaluations/EvaluationsPage"), "EvaluationsPage"),
});
const evaluation = createRoute({
  getParentRoute: () => workshop,
  path: "evaluations/$id",
  component: lazyRouteComponent(() => import("./evaluations/EvaluationPage"), "EvaluationPage"),
});
const proposals = createRoute({
  getParentRoute: () => workshop,
  path: "proposals",
  component: lazyRouteComponent(() => import("./proposals/ProposalsPage"), "ProposalsPage"),
});

const inbox = createRoute({
  getParentRoute: () => shell,
  path: "inbox",
  component: lazyRouteComponent(() => import("./inbox/InboxPage"), "InboxPage"),
});
const approvals = createRoute({
  getParentRoute: () => shell,
  path: "approvals",
  component: lazyRouteComponent(() => import("./approvals/ApprovalsPage"), "ApprovalsPage"),
});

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
    reset,
    ssoCallback,
    shared,
    signedIn.addChildren([
      setup,
      internetSetup,
      recoverySetup,
      oauthCallback,
      consent,
      device,
      openPreview,
      openEditor,
      shell.addChildren([
        workspace.addChildren([newConversation, conversation]),
        search,
        archive,
        projects,
        project,
        rooms,
        room,
        thread,
        workbench,
        schedules,
        workshop.addChildren([
          workshopHome,
          workflows,
          workflow,
          workflowRun,
          commissions,
          commission,
          evaluations,
          evaluation,
          proposals,
        ]),
        memory,
        inbox,
        approvals,
        settingsHome,
        settings,
      ]),
    ]),
  ]),
  // The default reads values as JSON and writes them back, which would change an OAuth code such as `1e5`.
  parseSearch: (search) => Object.fromEntries(new URLSearchParams(search)),
  stringifySearch: (values) => new URLSearchParams(values).toString().replace(/^(?=.)/, "?"),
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
