import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { SelectField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { InputFields, inputsOf } from "../workflows/InputFields";
import { workflowsQuery } from "../workflows/queries";

interface Stored {
  workflow: string | null;
  inputs: Record<string, unknown>;
}

/** What the form of a schedule or a trigger starts: a prompt or a workflow. That is chosen once, when it is added. */
export function useTask(stored?: Stored, given?: string) {
  const { data: workflows = [] } = useQuery(workflowsQuery);
  const [workflow, setWorkflow] = useState(stored?.workflow ?? given);
  const plan = workflows.find(({ name }) => name === workflow)?.plan;
  const fields = (
    <>
      {!stored && !given && workflows.length > 0 && (
        <SelectField
          label="Starts"
          value={workflow ?? ""}
          onChange={({ target }) => setWorkflow(target.value || undefined)}
        >
          <option value="">A task for your agent</option>
          {workflows.map(({ name }) => (
            <option key={name} value={name}>
              The workflow {name}
            </option>
          ))}
        </SelectField>
      )}
      {plan && <InputFields plan={plan} values={stored?.inputs} />}
    </>
  );
  const bodyFrom = (entries: Entries) =>
    workflow ? { inputs: plan && inputsOf(entries, plan) } : { prompt: entries.text("prompt") };
  return { workflow, fields, bodyFrom };
}
