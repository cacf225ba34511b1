import { Link } from "@tanstack/react-router";
import { ChevronRight, CircleCheck, CircleDashed, CircleX } from "lucide-react";

import { Foreign } from "../ui/Foreign";
import { facts, formatDollars, plural } from "../ui/format";
import type { CaseResult, SuiteReport } from "./queries";

const verdicts = {
  passed: { word: "Passed", icon: CircleCheck, ink: "text-accent" },
  failed: { word: "Failed", icon: CircleX, ink: "text-danger" },
  not_run: { word: "Could not run", icon: CircleDashed, ink: "text-warning" },
};

const quote = "max-h-64 overflow-y-auto rounded-lg bg-wash px-3 py-2 wrap-anywhere whitespace-pre-wrap";

/** Each run of each case. It opens to its checks, its answer and what it sent. */
export function ReportView({ report: { results } }: { report: SuiteReport }) {
  const repeated = results.some(({ run }) => run > 1);
  const names = [...new Set(results.map(({ name }) => name))];
  const sorted = names.flatMap((name) => results.filter((it) => it.name === name));
  if (results.length === 0) return null;
  return (
    <ul className="divide-y rounded-xl border">
      {sorted.map((result) => (
        <Result
          key={`${result.run} ${result.name}`}
          title={repeated ? `${result.name}, run ${result.run}` : result.name}
          result={result}
        />
      ))}
    </ul>
  );
}

function Mark({ verdict }: Pick<CaseResult, "verdict">) {
  const { word, icon: Icon, ink } = verdicts[verdict];
  return <Icon role="img" aria-hidden={false} aria-label={word} className={`mt-0.5 shrink-0 ${ink}`} />;
}

function Result({ title, result }: { title: string; result: CaseResult }) {
  const { verdict, fault, checks, answer, tools, sent, tokens, cost, seconds, conversation } = result;
  return (
    <li aria-label={title}>
      <details className="group/case text-sm" open={verdict !== "passed"}>
        <summary className="flex list-none items-start gap-2.5 rounded-xl px-4 py-3 -outline-offset-2">
          <Mark verdict={verdict} />
          <span className="flex min-w-0 grow flex-wrap justify-between gap-x-4">
            <span className="font-medium wrap-anywhere">
              <Foreign text={title} />
            </span>
            <span className="text-muted tabular-nums">
              {facts(
                checks.some((check) => check.judged_by) && "Model-judged",
                plural(tokens, "token"),
                cost !== null && formatDollars(cost),
                `${seconds.toFixed(1)} s`,
              )}
            </span>
          </span>
          <ChevronRight className="mt-0.5 shrink-0 text-muted transition group-open/case:rotate-90" />
        </summary>
        <div className="flex flex-col gap-3 px-4 pb-4 sm:pl-10.5">
          {fault && (
            <p className="wrap-anywhere text-warning">
              Could not run. <Foreign text={fault} />
            </p>
          )}
          {checks.map(({ expected, passed, found, judged_by }, index) => (
            <p key={index} className="flex gap-2 wrap-anywhere">
              <Mark verdict={passed ? "passed" : "failed"} />
              <span className="min-w-0">
                <Foreign text={expected} />
                <span className="block text-muted">
                  {judged_by && `The opinion of the model ${judged_by}: `}
                  <Foreign text={found} />
                </span>
              </span>
            </p>
          ))}
          {answer && (
            <p aria-label="Answer" role="group" tabIndex={0} className={quote}>
              <Foreign text={answer} />
            </p>
          )}
          {sent.map((call, index) => (
            <p key={index} className="wrap-anywhere text-muted">
              {call.fate === "refused" ? "Refused by its grant: " : "Sent to a stand-in: "}
              <Foreign text={`${call.method ?? ""} ${call.to}`} />
              <span className="block font-mono text-xs">
                <Foreign text={call.sent} />
              </span>
            </p>
          ))}
          {tools.length > 0 && (
            <p className="wrap-anywhere text-muted">
              Tools: <Foreign text={tools.join(", ")} />
            </p>
          )}
          {conversation && (
            <Link to="/c/$conversation" params={{ conversation }} className="w-fit text-accent underline">
              Read the conversation
            </Link>
          )}
        </div>
      </details>
    </li>
  );
}
