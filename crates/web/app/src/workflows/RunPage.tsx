import { useMutation } from "@tanstack/react-query";
import { Link, useParams } from "@tanstack/react-router";
import { RotateCcw, Square } from "lucide-react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { Markdown } from "../conversation/Markdown";
import { Button, buttonStyle } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { facts, formatMoment } from "../ui/format";
import { Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { spelled } from "./InputFields";
import { aboutRun, type RunDetail } from "./queries";
import { Question } from "./Question";
import { StepRow } from "./StepRow";
import { useRun } from "./useRun";
import { Verbatim } from "./Verbatim";
import { runBadges, sources, spent, took } from "./words";

export function RunPage() {
  const { run: id = "" } = useParams({ strict: false });
  return <Loaded query={useRun(id)}>{(run) => <RunView key={id} run={run} />}</Loaded>;
}

function RunView({ run }: { run: RunDetail }) {
  const { id, workflow, state, question, result, cause, remedy, payload } = run;
  const acting = useMutation({
    mutationFn: (action: "cancel" | "retry") =>
      api.POST(`/api/v1/workflow-runs/{run}/${action}`, aboutRun(id)),
    onSettled: () => refresh("workflow-run"),
  });
  const actions = (
    <div className="flex gap-2">
      {!run.ended_at && (
        <Button icon={Square} busy={acting.isPending} onClick={() => acting.mutate("cancel")}>
          Stop
        </Button>
      )}
      {["failed", "refused", "cancelled"].includes(state) && (
        <Button icon={RotateCcw} busy={acting.isPending} onClick={() => acting.mutate("retry")}>
          Retry
        </Button>
      )}
      <Link to="/workshop/workflows/$workflow" params={{ workflow }} className={buttonStyle("plain")}>
        Open the workflow
      </Link>
    </div>
  );
  const lead = (
    <>
      <b role="status" className="font-medium text-ink">
        {runBadges[state].text}
      </b>
      {" · "}
      {facts(sources[run.source], formatMoment(run.due_at), `Version ${run.version}`, took(run), spent(run))}
    </>
  );
  const inputs = Object.entries(run.inputs).map(([name, value]) => `${name} = ${spelled(value)}`);
  return (
    <>
      <Section title={`Run of ${workflow}`} lead={lead} action={actions}>
        <FailureNote error={acting.error} />
        {cause && (
          <Note tone="warning">
            {cause} {remedy}
          </Note>
        )}
        {question && <Question key={question.id} run={id} question={question} />}
        {inputs.length > 0 && <Verbatim label="Inputs" text={inputs.join("\n")} />}
        {payload && <Verbatim label="Payload" text={payload} />}
        <Rows>
          {run.steps.map((step) => (
            <StepRow key={step.name} run={id} step={step} />
          ))}
        </Rows>
      </Section>
      {state === "succeeded" && (
        <Section
          title="Result"
          lead={result === null && "It had nothing to say, so nothing went to your inbox."}
        >
          {result !== null && (
            <article aria-label="Result">
              <Markdown text={result} />
            </article>
          )}
        </Section>
      )}
    </>
  );
}
