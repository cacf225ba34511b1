import { queryOptions } from "@tanstack/react-query";

import { allOf, api, bodyOf } from "../api/client";
import type { components } from "../api/schema";
import type { Badge } from "../ui/layout";

type Schemas = components["schemas"];
export type SuiteSummary = Schemas["SuiteSummary"];
export type Evaluation = Schemas["Evaluation"];
export type SuiteReport = Schemas["SuiteReport"];
export type CaseResult = Schemas["CaseResult"];

const RUNNING_MS = 1_000;

export const aboutSuite = (suite: string) => ({ params: { path: { suite } } });
export const aboutEvaluation = (evaluation: string) => ({ params: { path: { evaluation } } });

export const suitesQuery = queryOptions({
  queryKey: ["suites"],
  queryFn: () => allOf((query) => api.GET("/api/v1/suites", { params: { query } })),
});

export const evaluationsQuery = queryOptions({
  queryKey: ["evaluations"],
  queryFn: () => allOf((query) => api.GET("/api/v1/evaluations", { params: { query } })),
  staleTime: 0,
  refetchInterval: ({ state }) => state.data?.some((it) => it.state === "running") === true && RUNNING_MS,
});

export function evaluationQuery(id: string) {
  return queryOptions({
    queryKey: ["evaluations", id],
    queryFn: () => bodyOf(api.GET("/api/v1/evaluations/{evaluation}", aboutEvaluation(id))),
    refetchInterval: ({ state }) => state.data?.state === "running" && RUNNING_MS,
  });
}

export const stateBadges: Record<Evaluation["state"], Badge> = {
  running: { text: "Running", tone: "plain" },
  passed: "Passed",
  failed: { text: "Failed", tone: "danger" },
  cancelled: { text: "Cancelled", tone: "plain" },
  interrupted: { text: "Interrupted", tone: "warning" },
};

export function subjectOf({ agent, skill, workflow }: Pick<Evaluation, "agent" | "skill" | "workflow">) {
  if (workflow) return `The workflow ${workflow}`;
  return skill ? `The skill ${skill}` : `The agent ${agent}`;
}
