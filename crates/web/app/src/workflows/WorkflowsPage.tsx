import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Plus, Workflow as WorkflowIcon } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { schedulesQuery } from "../schedules/queries";
import { Button, buttonStyle } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Foreign } from "../ui/Foreign";
import { facts, formatAgo, plural } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { DefinitionDialog } from "./DefinitionDialog";
import { type Workflow, workflowsQuery } from "./queries";
import { RunButton } from "./RunButton";
import { runBadges } from "./words";

export function WorkflowsPage() {
  const works = atLeast(useMe(), "member");
  const workflows = useQuery(workflowsQuery);
  const [adding, setAdding] = useState(false);
  const build = works && (
    <Link to="/workshop/builder" className={buttonStyle("primary")}>
      Have one built
    </Link>
  );
  const empty = (
    <Empty icon={WorkflowIcon} title="No workflows yet" action={build}>
      Say what you want, such as “Every Monday, sum up the new issues in our tracker”, and get one that is
      tested.
    </Empty>
  );
  return (
    <Section
      title="Your workflows"
      lead="Each runs its steps in a box of its own, with only the rights that you have approved."
      action={
        works && (
          <Button icon={Plus} onClick={() => setAdding(true)}>
            New workflow
          </Button>
        )
      }
    >
      <Loaded query={workflows}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((workflow) => (
              <WorkflowRow key={workflow.id} workflow={workflow} works={works} />
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && <DefinitionDialog onClose={() => setAdding(false)} />}
    </Section>
  );
}

function WorkflowRow({ workflow, works }: { workflow: Workflow; works: boolean }) {
  const { name, plan, last_run } = workflow;
  const { data: schedules = [] } = useQuery(schedulesQuery);
  const times = schedules.filter((schedule) => schedule.workflow === name && schedule.state === "active");
  const detail = (
    <>
      <p className="line-clamp-2 text-ink">
        <Foreign text={plan.description} />
      </p>
      <p>
        {facts(
          plural(plan.steps.length, "step"),
          ...times.map(({ description }) => description),
          last_run ? `Last run ${formatAgo(last_run.due_at)}` : "Never run",
        )}
      </p>
    </>
  );
  return (
    <Row title={name} badges={last_run ? [runBadges[last_run.state]] : []} detail={detail}>
      {works && (
        <span className="max-sm:hidden">
          <RunButton workflow={workflow} tone="quiet" />
        </span>
      )}
      <Link to="/workshop/workflows/$workflow" params={{ workflow: name }} className={buttonStyle("plain")}>
        Open
      </Link>
    </Row>
  );
}
