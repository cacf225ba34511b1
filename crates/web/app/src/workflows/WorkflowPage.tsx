import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { History, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { cache, refresh } from "../api/cache";
import { api } from "../api/client";
import { PagedRows } from "../records/PagedRows";
import { buttonStyle } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { Foreign } from "../ui/Foreign";
import { facts, formatMoment } from "../ui/format";
import { Row, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { RightsList } from "../workshop/RightsList";
import { DefinitionDialog } from "./DefinitionDialog";
import { PlanSteps } from "./PlanView";
import { about, runsQuery, type Workflow, workflowQuery } from "./queries";
import { RunButton } from "./RunButton";
import { Starts } from "./Starts";
import { Versions } from "./Versions";
import { runBadges, sources, took } from "./words";

export function WorkflowPage() {
  const { workflow: name = "" } = useParams({ strict: false });
  const works = atLeast(useMe(), "member");
  return (
    <Loaded query={useQuery(workflowQuery(name))}>
      {(workflow) => (
        <>
          <Section
            title={workflow.name}
            lead={
              <>
                <span className="block text-ink">
                  <Foreign text={workflow.plan.description} />
                </span>
                {facts(`Version ${workflow.version}`, `Runs as ${workflow.agent}`)}
              </>
            }
            action={<Actions workflow={workflow} works={works} />}
          >
            <PlanSteps plan={workflow.plan} />
          </Section>
          <Section title="Runs">
            <Runs name={workflow.name} />
          </Section>
          {works && <Starts workflow={workflow} />}
          <Section title="Rights" lead="A run has these for as long as you have them yourself.">
            <RightsList rights={workflow.plan.rights} />
          </Section>
          <Versions workflow={workflow} works={works} />
        </>
      )}
    </Loaded>
  );
}

function Actions({ workflow, works }: { workflow: Workflow; works: boolean }) {
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const close = () => setDialog(undefined);
  const navigate = useNavigate();
  async function remove() {
    await api.DELETE("/api/v1/workflows/{workflow}", about(workflow.id));
    await navigate({ to: "/workshop/workflows" });
    cache.removeQueries({ queryKey: ["workflows", workflow.name] });
    await refresh("workflows", "schedules", "triggers");
  }
  return (
    <div className="flex items-center gap-2">
      {works && <RunButton workflow={workflow} tone="primary" />}
      <Menu
        label={`Actions for the workflow ${workflow.name}`}
        actions={[
          works && { label: "Edit", icon: Pencil, run: () => setDialog("edit") },
          { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
        ]}
      />
      {dialog === "edit" && <DefinitionDialog text={workflow.plan.text} onClose={close} />}
      {dialog === "delete" && (
        <Confirm
          title={`Delete “${workflow.name}”?`}
          description="Its versions, runs, schedules and triggers go with it. What it has delivered stays in your inbox."
          action="Delete"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </div>
  );
}

function Runs({ name }: { name: string }) {
  const empty = (
    <Empty icon={History} title="No runs yet">
      Run it now, or give it a schedule or a trigger.
    </Empty>
  );
  return (
    <PagedRows query={useInfiniteQuery(runsQuery(name))} empty={empty}>
      {(run) => (
        <Row
          key={run.id}
          title={formatMoment(run.due_at)}
          badges={[runBadges[run.state]]}
          detail={
            <span className="line-clamp-2">
              {facts(sources[run.source], `Version ${run.version}`, took(run), run.cause)}
            </span>
          }
        >
          <Link to="/workshop/runs/$run" params={{ run: run.id }} className={buttonStyle("plain")}>
            Open
          </Link>
        </Row>
      )}
    </PagedRows>
  );
}
