import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { ChevronDown, ChevronRight, LoaderCircle } from "lucide-react";
import { useState } from "react";

import { api, bodyOf } from "../api/client";
import { withoutEscapes } from "../conversation/toolSummary";
import { Button, buttonStyle, IconButton } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { Foreign } from "../ui/Foreign";
import { facts, plural } from "../ui/format";
import { Row } from "../ui/layout";
import { StepIcon } from "./PlanView";
import type { StepRun } from "./queries";
import { Verbatim } from "./Verbatim";
import { spent, stepBadges, took } from "./words";

export function StepRow({ run, step }: { run: string; step: StepRun }) {
  const { name, kind, outline, state, tries, cut_offs, input, output, log, cause, conversation } = step;
  const [chosen, setChosen] = useState<boolean>();
  const hasMore = Boolean(input || output || log || cause || conversation);
  const open = hasMore && (chosen ?? cause !== null);
  const detail = (
    <>
      <p>
        <Foreign text={outline} />
      </p>
      <p>
        {facts(
          state !== "skipped" && took(step),
          tries > 1 && plural(tries, "try", "tries"),
          cut_offs > 0 && `cut off ${plural(cut_offs, "time")}`,
          spent(step),
        )}
      </p>
      {open && <Details run={run} step={step} />}
    </>
  );
  const before =
    state === "running" ? (
      <LoaderCircle className="mt-0.5 mr-1 animate-spin self-start text-accent" />
    ) : (
      <StepIcon kind={kind} />
    );
  return (
    <Row title={name} badges={[stepBadges[state]]} before={before} detail={detail}>
      {hasMore && (
        <span className="self-start">
          <IconButton
            icon={open ? ChevronDown : ChevronRight}
            label={`Details of ${name}`}
            aria-expanded={open}
            onClick={() => setChosen(!open)}
          />
        </span>
      )}
    </Row>
  );
}

function Details({ run, step }: { run: string; step: StepRun }) {
  const { input, output, output_is_cut, log, cause, conversation } = step;
  const whole = useMutation({
    mutationFn: () =>
      bodyOf(
        api.GET("/api/v1/workflow-runs/{run}/steps/{step}/output", {
          params: { path: { run, step: step.name } },
          parseAs: "text",
        }),
      ),
  });
  return (
    <div className="mt-3 flex flex-col gap-3">
      {cause && (
        <p className="text-danger">
          <Foreign text={cause} />
        </p>
      )}
      {input && <Verbatim label="Input" text={input} />}
      {output && <Verbatim label="Output" text={whole.data ?? output} />}
      {log && <Verbatim label="Log" text={withoutEscapes(log)} />}
      <div className="flex flex-wrap gap-2 empty:hidden">
        {output_is_cut && !whole.data && (
          <Button busy={whole.isPending} onClick={() => whole.mutate()}>
            Show all of the output
          </Button>
        )}
        {conversation && (
          <Link to="/c/$conversation" params={{ conversation }} className={buttonStyle("plain")}>
            Open its conversation
          </Link>
        )}
      </div>
      <FailureNote error={whole.error} />
    </div>
  );
}
