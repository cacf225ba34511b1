import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { controlStyle, TextAreaField, verbatim } from "../ui/Field";
import { Form } from "../ui/Form";
import { Note } from "../ui/Note";
import { PlanView } from "./PlanView";
import { type Check, workflowsQuery } from "./queries";

const EXAMPLE = `name = "greeting"
description = "Says hello."

[inputs.who]
default = "world"

[[step]]
name = "greet"
script = 'echo "Hello, $WHO."'
env = { WHO = "{{ inputs.who }}" }
`;

/** A definition is written, then shown with its rights, and only then activated. */
export function DefinitionDialog({ text: first, onClose }: { text?: string; onClose: () => void }) {
  const [text, setText] = useState(first ?? EXAMPLE);
  const [check, setCheck] = useState<Check>();
  const { data: workflows } = useQuery(workflowsQuery);
  const navigate = useNavigate();

  const review = async () => setCheck(await bodyOf(api.POST("/api/v1/workflow-checks", { body: { text } })));
  async function activate() {
    const { name } = await bodyOf(api.POST("/api/v1/workflows", { body: { text } }));
    await refresh("workflows", "schedules", "triggers");
    onClose();
    await navigate({ to: "/workshop/workflows/$workflow", params: { workflow: name } });
  }

  if (check?.beyond.length === 0) {
    const { plan, agent, replaces } = check;
    return (
      <Dialog
        wide
        title={`Activate “${plan.name}”?`}
        description={`It runs as ${agent}${replaces ? `, in the place of version ${replaces}` : ""}.`}
        onClose={onClose}
      >
        <Form
          key="review"
          submit="Activate"
          onSubmit={activate}
          aside={<Button onClick={() => setCheck(undefined)}>Back</Button>}
        >
          <PlanView plan={plan} earlier={workflows?.find(({ name }) => name === plan.name)?.plan.rights} />
        </Form>
      </Dialog>
    );
  }
  return (
    <Dialog wide title={first ? "Edit workflow" : "New workflow"} onClose={onClose}>
      <Form key="text" submit="Review" onSubmit={review} aside={<Button onClick={onClose}>Cancel</Button>}>
        <TextAreaField
          label="Definition"
          hint="TOML. You see its steps and rights before it becomes active."
          className={`${controlStyle} font-mono`}
          rows={16}
          value={text}
          onChange={({ target }) => setText(target.value)}
          required
          {...verbatim}
        />
        {check && (
          <Note tone="warning">
            It asks for more than you have. {check.beyond.join(" ")} Take that out of its grant, or get it for
            yourself first.
          </Note>
        )}
      </Form>
    </Dialog>
  );
}
