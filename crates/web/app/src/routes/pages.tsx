// The pages beside the sidebar.
import { createRoute, lazyRouteComponent, Navigate } from "@tanstack/react-router";

import { Workspace } from "../conversation/Workspace";
import { shell } from "./frames";
import { workshopPages } from "./workshop";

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
  component: lazyRouteComponent(() => import("../history/SearchPage"), "SearchPage"),
});
const archive = createRoute({
  getParentRoute: () => shell,
  path: "archive",
  component: lazyRouteComponent(() => import("../history/ArchivePage"), "ArchivePage"),
});

const projects = createRoute({
  getParentRoute: () => shell,
  path: "projects",
  component: lazyRouteComponent(() => import("../projects/ProjectsPage"), "ProjectsPage"),
});
const project = createRoute({
  getParentRoute: () => shell,
  path: "projects/$project",
  component: lazyRouteComponent(() => import("../projects/ProjectPage"), "ProjectPage"),
});
const rooms = createRoute({
  getParentRoute: () => shell,
  path: "rooms",
  component: lazyRouteComponent(() => import("../rooms/RoomsPage"), "RoomsPage"),
});
const roomPage = {
  // `from` is the room that a thread has just left. `parseSearch` gives only texts.
  validateSearch: (search: Record<string, unknown>): { tab?: string; from?: string } => search,
  component: lazyRouteComponent(() => import("../rooms/RoomPage"), "RoomPage"),
};
const room = createRoute({ getParentRoute: () => shell, path: "rooms/$room", ...roomPage });
const thread = createRoute({ getParentRoute: () => shell, path: "rooms/$room/threads/$thread", ...roomPage });
const workbench = createRoute({
  getParentRoute: () => shell,
  path: "workbench",
  component: lazyRouteComponent(() => import("../workbench/WorkbenchPage"), "WorkbenchPage"),
});
const schedules = createRoute({
  getParentRoute: () => shell,
  path: "schedules",
  component: lazyRouteComponent(() => import("../schedules/SchedulesPage"), "SchedulesPage"),
});
const memory = createRoute({
  getParentRoute: () => shell,
  path: "memory",
  // `parseSearch` gives only texts.
  validateSearch: (search): { about?: string; place?: string; view?: string } => search,
  component: lazyRouteComponent(() => import("../memory/MemoryPage"), "MemoryPage"),
});

const inbox = createRoute({
  getParentRoute: () => shell,
  path: "inbox",
  component: lazyRouteComponent(() => import("../inbox/InboxPage"), "InboxPage"),
});
const approvals = createRoute({
  getParentRoute: () => shell,
  path: "approvals",
  component: lazyRouteComponent(() => import("../approvals/ApprovalsPage"), "ApprovalsPage"),
});

const settingsHome = createRoute({
  getParentRoute: () => shell,
  path: "settings",
  component: () => <Navigate to="/settings/$section" params={{ section: "account" }} replace />,
});
const settings = createRoute({
  getParentRoute: () => shell,
  path: "settings/$section",
  component: lazyRouteComponent(() => import("../settings/SettingsPage"), "SettingsPage"),
});

export const pages = shell.addChildren([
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
  workshopPages,
  memory,
  inbox,
  approvals,
  settingsHome,
  settings,
]);
