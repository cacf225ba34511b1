import { useQuery } from "@tanstack/react-query";
import { useParams } from "@tanstack/react-router";
import { Download } from "lucide-react";

import { inTeam } from "../api/team";
import { OperationProgress } from "../operations/OperationProgress";
import { buttonStyle } from "../ui/Button";
import { facts, formatMoment } from "../ui/format";
import { Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { evaluationQuery, subjectOf } from "./queries";
import { ReportView } from "./ReportView";
import { sumsOf } from "./sums";

export function EvaluationPage() {
  const { id = "" } = useParams({ strict: false });
  const query = useQuery(evaluationQuery(id));
  return (
    <Loaded query={query}>
      {(evaluation) => {
        const { name, state, operation, done, total, reports, comparison, created_at } = evaluation;
        const download = (
          <a href={inTeam(`/api/v1/evaluations/${id}/junit`)} download className={buttonStyle("plain")}>
            <Download />
            JUnit
          </a>
        );
        return (
          <Section
            title={name}
            lead={facts(subjectOf(evaluation), formatMoment(created_at))}
            action={state !== "running" && download}
          >
            {state === "running" && operation && (
              <div className="rounded-xl border p-4">
                <OperationProgress id={operation} onEnd={() => query.refetch()} />
              </div>
            )}
            {state === "passed" && <Note tone="good">Every case passed.</Note>}
            {(state === "cancelled" || state === "interrupted") && (
              <Note tone="warning">
                It was {state} after {done} of {total} runs. Run the suite again for the rest.
              </Note>
            )}
            {comparison && <Note tone={comparison.better ? "good" : "warning"}>{comparison.summary}</Note>}
            {reports.map((report, index) => (
              <section key={index} aria-label={report.label} className="flex flex-col gap-2">
                <header className="flex flex-wrap items-baseline justify-between gap-x-4 text-sm">
                  <h3 className="font-semibold wrap-anywhere">{report.label}</h3>
                  <p className="text-muted tabular-nums">{sumsOf(report)}</p>
                </header>
                <ReportView report={report} />
              </section>
            ))}
          </Section>
        );
      }}
    </Loaded>
  );
}
