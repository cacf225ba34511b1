import { facts, formatDollars } from "../ui/format";
import type { CaseResult, SuiteReport } from "./queries";

/** The passes, time and cost of a report. */
export function sumsOf({ results }: SuiteReport) {
  const sum = (of: (result: CaseResult) => number | null) =>
    results.reduce((total, result) => total + (of(result) ?? 0), 0);
  const notRun = sum(({ verdict }) => Number(verdict === "not_run"));
  const judging = sum(({ judge_cost }) => judge_cost);
  return facts(
    `${sum(({ verdict }) => Number(verdict === "passed"))} of ${results.length} passed`,
    notRun > 0 && `${notRun} could not run`,
    `${sum(({ seconds }) => seconds).toFixed(1)} s`,
    results.every(({ cost }) => cost !== null) && formatDollars(sum(({ cost }) => cost)),
    judging > 0 && `${formatDollars(judging)} for the judge`,
  );
}
