import { infiniteQueryOptions, queryOptions } from "@tanstack/react-query";

import { allOf, api, bodyOf } from "../api/client";
import type { components } from "../api/schema";
import { byCursor } from "../records/PagedRows";

type Schemas = components["schemas"];
export type Workflow = Schemas["Workflow"];
export type Plan = Schemas["WorkflowPlan"];
export type Check = Schemas["WorkflowCheck"];
export type Version = Schemas["WorkflowVersion"];
export type Run = Schemas["WorkflowRun"];
export type RunDetail = Schemas["WorkflowRunDetail"];
export type StepRun = Schemas["StepRun"];

const BUSY_POLL_MS = 1_500;
const QUIET_POLL_MS = 30_000;
const RUNS_AT_ONCE = 5;

/** Nothing announces a run that a schedule or a trigger has started. */
function pollFor(runs: (Run | null)[] = []) {
  return runs.some((run) => run?.state === "queued" || run?.state === "running")
    ? BUSY_POLL_MS
    : QUIET_POLL_MS;
}

export const about = (workflow: string) => ({ params: { path: { workflow } } });
export const aboutRun = (run: string) => ({ params: { path: { run } } });

export const workflowsQuery = queryOptions({
  queryKey: ["workflows"],
  queryFn: () => allOf((query) => api.GET("/api/v1/workflows", { params: { query } })),
  staleTime: 0,
  refetchInterval: ({ state }) => pollFor(state.data?.map(({ last_run }) => last_run)),
});

export function workflowQuery(workflow: string) {
  return queryOptions({
    queryKey: ["workflows", workflow],
    queryFn: () => bodyOf(api.GET("/api/v1/workflows/{workflow}", about(workflow))),
  });
}

export function versionsQuery(workflow: string) {
  return queryOptions({
    queryKey: ["workflows", workflow, "versions"],
    queryFn: () =>
      allOf((query) =>
        api.GET("/api/v1/workflows/{workflow}/versions", { params: { path: { workflow }, query } }),
      ),
  });
}

export function runsQuery(workflow: string) {
  return infiniteQueryOptions({
    ...byCursor,
    queryKey: ["workflows", workflow, "runs"],
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(
        api.GET("/api/v1/workflows/{workflow}/runs", {
          params: { path: { workflow }, query: { cursor, limit: cursor ? undefined : RUNS_AT_ONCE } },
        }),
      ),
    refetchInterval: ({ state }) => pollFor(state.data?.pages.flatMap(({ items }) => items)),
  });
}
