import { useNavigate } from "@tanstack/react-router";
import { Play } from "lucide-react";
import { useState } from "react";

import { api, bodyOf } from "../api/client";
import { Button, type Tone } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import type { Entries } from "../ui/Form";
import { InputFields, inputsOf } from "./InputFields";
import { about, type Workflow } from "./queries";

export function RunButton({ workflow: { name, version, plan }, tone }: { workflow: Workflow; tone?: Tone }) {
  const [asking, setAsking] = useState(false);
  const navigate = useNavigate();
  async function start(entries: Entries) {
    const body = { inputs: inputsOf(entries, plan) };
    const { id } = await bodyOf(api.POST("/api/v1/workflows/{workflow}/runs", { ...about(name), body }));
    await navigate({ to: "/workshop/runs/$run", params: { run: id } });
  }
  return (
    <>
      <Button tone={tone} icon={Play} aria-label={`Run ${name}`} onClick={() => setAsking(true)}>
        Run
      </Button>
      {asking && (
        <FormDialog
          title={`Run “${name}”`}
          description={`Version ${version} runs now, and its result goes to your inbox.`}
          submit="Run"
          onSubmit={start}
          onClose={() => setAsking(false)}
        >
          <InputFields plan={plan} />
        </FormDialog>
      )}
    </>
  );
}
