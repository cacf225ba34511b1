import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { FlaskConical, Pencil, Play, Plus, Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { Button, buttonStyle } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { facts, formatAgo, plural } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import {
  aboutEvaluation,
  aboutSuite,
  type Evaluation,
  evaluationsQuery,
  stateBadges,
  subjectOf,
  suitesQuery,
  type SuiteSummary,
} from "./queries";
import { RunDialog } from "./RunDialog";
import { EditSuiteDialog, SuiteDialog } from "./SuiteDialog";

export function EvaluationsPage() {
  const suites = useQuery(suitesQuery);
  const evaluations = useQuery(evaluationsQuery);
  const [adding, setAdding] = useState(false);
  const empty = (
    <Empty icon={FlaskConical} title="No suites yet">
      Write one, or press “Keep as a case” under one of your messages in a conversation.
    </Empty>
  );
  return (
    <>
      <Section
        title="Suites"
        lead="Cases that say what an agent, a skill or a workflow must do. Each runs in a new box that has nothing of yours."
        action={
          <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
            New suite
          </Button>
        }
      >
        <Loaded query={suites}>
          {(all) => (
            <Rows empty={empty}>
              {all.map((suite) => (
                <SuiteRow key={suite.id} suite={suite} />
              ))}
            </Rows>
          )}
        </Loaded>
        {adding && <SuiteDialog onClose={() => setAdding(false)} />}
      </Section>
      <Loaded query={evaluations}>
        {(all) =>
          all.length > 0 && (
            <Section title="Results">
              <Rows>
                {all.map((evaluation) => (
                  <EvaluationRow key={evaluation.id} evaluation={evaluation} />
                ))}
              </Rows>
            </Section>
          )
        }
      </Loaded>
    </>
  );
}

function SuiteRow({ suite }: { suite: SuiteSummary }) {
  const [dialog, setDialog] = useState<"run" | "edit" | "delete">();
  const close = () => setDialog(undefined);
  async function remove() {
    await api.DELETE("/api/v1/suites/{suite}", aboutSuite(suite.id));
    await refresh("suites");
  }
  return (
    <Row title={suite.name} detail={facts(subjectOf(suite), plural(suite.cases, "case"))}>
      <Button icon={Play} onClick={() => setDialog("run")}>
        Run
      </Button>
      <Menu
        label={`Actions for ${suite.name}`}
        actions={[
          { label: "Edit", icon: Pencil, run: () => setDialog("edit") },
          { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
        ]}
      />
      {dialog === "run" && <RunDialog suite={suite} onClose={close} />}
      {dialog === "edit" && <EditSuiteDialog id={suite.id} onClose={close} />}
      {dialog === "delete" && (
        <Confirm
          title={`Delete “${suite.name}”?`}
          description="Its cases are lost. Its results stay."
          action="Delete"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}

function EvaluationRow({ evaluation }: { evaluation: Evaluation }) {
  const { id, name, labels, state, passed, total, created_at } = evaluation;
  async function remove() {
    await api.DELETE("/api/v1/evaluations/{evaluation}", aboutEvaluation(id));
    await refresh("evaluations");
  }
  return (
    <Row
      title={`Results of ${name}`}
      badges={[stateBadges[state]]}
      detail={facts(`${passed} of ${total} passed`, labels.join(" and "), formatAgo(created_at))}
    >
      <Link to="/workshop/evaluations/$id" params={{ id }} className={buttonStyle("plain")}>
        Open
      </Link>
      <RemoveButton
        subject={`these results of ${name}`}
        consequence="If the evaluation still runs, it is stopped."
        onRemove={remove}
      />
    </Row>
  );
}
