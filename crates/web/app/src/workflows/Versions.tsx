import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { facts, formatMoment } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { PlanView } from "./PlanView";
import { type Version, versionsQuery, type Workflow } from "./queries";
import { origins } from "./words";

export function Versions({ workflow, works }: { workflow: Workflow; works: boolean }) {
  const versions = useQuery(versionsQuery(workflow.name));
  const [chosen, setChosen] = useState<Version>();
  async function activate(version: number) {
    const path = { workflow: workflow.id, version };
    await api.POST("/api/v1/workflows/{workflow}/versions/{version}/activate", { params: { path } });
    await refresh("workflows", "schedules", "triggers");
  }
  return (
    <Section title="Versions" lead="A run keeps the version that it started with.">
      <Loaded query={versions}>
        {(all) => (
          <Rows>
            {all.map((version) => (
              <Row
                key={version.number}
                title={`Version ${version.number}`}
                badges={[version.active && "Active"]}
                detail={facts(origins[version.origin], formatMoment(version.created_at))}
              >
                {works && !version.active && (
                  <Button tone="quiet" onClick={() => setChosen(version)}>
                    Review
                  </Button>
                )}
              </Row>
            ))}
          </Rows>
        )}
      </Loaded>
      {chosen && (
        <FormDialog
          wide
          title={`Activate version ${chosen.number}?`}
          description={`It takes the place of version ${workflow.version}.`}
          submit="Activate"
          onSubmit={() => activate(chosen.number)}
          onClose={() => setChosen(undefined)}
        >
          <PlanView plan={chosen.plan} earlier={workflow.plan.rights} />
        </FormDialog>
      )}
    </Section>
  );
}
