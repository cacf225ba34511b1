import { Disclosure } from "../ui/Disclosure";
import { Foreign } from "../ui/Foreign";
import { Row, Rows } from "../ui/layout";
import { Note } from "../ui/Note";
import { type Rights, RightsList } from "../workshop/RightsList";
import type { Plan, StepRun } from "./queries";
import { Verbatim } from "./Verbatim";
import { stepIcons } from "./words";

export function StepIcon({ kind }: Pick<StepRun, "kind">) {
  const Icon = stepIcons[kind];
  return <Icon aria-label={kind} className="mt-0.5 mr-1 self-start text-muted" />;
}

export function PlanSteps({ plan }: { plan: Plan }) {
  return (
    <>
      <Rows>
        {plan.steps.map(({ name, kind, outline }) => (
          <Row
            key={name}
            title={name}
            before={<StepIcon kind={kind} />}
            detail={<Foreign text={outline} />}
          />
        ))}
      </Rows>
      <Disclosure label="The whole definition">
        <Verbatim whole label="TOML" text={plan.text} />
      </Disclosure>
    </>
  );
}

/** All that activating it agrees to. `earlier` are the rights of the version that it would replace. */
export function PlanView({ plan, earlier }: { plan: Plan; earlier?: Rights }) {
  const { schedule } = plan;
  return (
    <>
      <h3 className="text-sm font-medium">It does this</h3>
      <PlanSteps plan={plan} />
      <h3 className="text-sm font-medium">It may</h3>
      <RightsList rights={plan.rights} earlier={earlier} />
      {schedule && (
        <Note tone="good">
          It runs by itself{" "}
          {schedule.cron ? (
            <>
              at <code>{schedule.cron}</code>
            </>
          ) : (
            `every ${schedule.every_minutes} min`
          )}
          , in {schedule.time_zone ?? "your time zone"}.
        </Note>
      )}
    </>
  );
}
