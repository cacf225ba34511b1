import { createRoute, lazyRouteComponent, Navigate } from "@tanstack/react-router";

import { shell } from "./frames";

const workshop = createRoute({
  getParentRoute: () => shell,
  path: "workshop",
  component: lazyRouteComponent(() => import("../workshop/Workshop"), "Workshop"),
});
const workshopHome = createRoute({
  getParentRoute: () => workshop,
  path: "/",
  component: () => <Navigate to="/workshop/workflows" replace />,
});
const workflows = createRoute({
  getParentRoute: () => workshop,
  path: "workflows",
  component: lazyRouteComponent(() => import("../workflows/WorkflowsPage"), "WorkflowsPage"),
});
const workflow = createRoute({
  getParentRoute: () => workshop,
  path: "workflows/$workflow",
  component: lazyRouteComponent(() => import("../workflows/WorkflowPage"), "WorkflowPage"),
});
const workflowRun = createRoute({
  getParentRoute: () => workshop,
  path: "runs/$run",
  component: lazyRouteComponent(() => import("../workflows/RunPage"), "RunPage"),
});
const commissions = createRoute({
  getParentRoute: () => workshop,
  path: "builder",
  component: lazyRouteComponent(() => import("../builder/BuilderPage"), "BuilderPage"),
});
const commission = createRoute({
  getParentRoute: () => workshop,
  path: "builder/$id",
  component: lazyRouteComponent(() => import("../builder/CommissionPage"), "CommissionPage"),
});
const evaluations = createRoute({
  getParentRoute: () => workshop,
  path: "evaluations",
  component: lazyRouteComponent(() => import("../evaluations/EvaluationsPage"), "EvaluationsPage"),
});
const evaluation = createRoute({
  getParentRoute: () => workshop,
  path: "evaluations/$id",
  component: lazyRouteComponent(() => import("../evaluations/EvaluationPage"), "EvaluationPage"),
});
const proposals = createRoute({
  getParentRoute: () => workshop,
  path: "proposals",
  component: lazyRouteComponent(() => import("../proposals/ProposalsPage"), "ProposalsPage"),
});

export const workshopPages = workshop.addChildren([
  workshopHome,
  workflows,
  workflow,
  workflowRun,
  commissions,
  commission,
  evaluations,
  evaluation,
  proposals,
]);
