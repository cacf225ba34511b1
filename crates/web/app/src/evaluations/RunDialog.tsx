import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import { modelsQuery } from "../api/queries";
import { FormDialog } from "../ui/Dialog";
import { Disclosure } from "../ui/Disclosure";
import { SelectField, TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import type { SuiteSummary } from "./queries";

export function RunDialog({ suite, onClose }: { suite: SuiteSummary; onClose: () => void }) {
  const me = useMe();
  const navigate = useNavigate();
  const { data: models = [] } = useQuery(modelsQuery);
  const edition = suite.workflow ? "version" : !suite.skill && atLeast(me, "admin") && "generation";

  async function start(entries: Entries) {
    const [model, rival] = [entries.text("model") || null, entries.text("rival") || null];
    const older = entries.number("older");
    const variants = [{ model }];
    if (rival || older !== null)
      variants.push({ model: rival ?? model, ...(edition && { [edition]: older }) });
    const body = {
      suite: suite.id,
      variants,
      repeat: entries.number("repeat"),
      max_cost: entries.number("max_cost"),
    };
    const { id } = await bodyOf(api.POST("/api/v1/evaluations", { body }));
    await navigate({ to: "/workshop/evaluations/$id", params: { id } });
  }

  const options = models.map(({ id, name, provider }) => (
    <option key={id} value={id}>
      {name} ({provider})
    </option>
  ));
  return (
    <FormDialog title={`Run “${suite.name}”`} submit="Start" onSubmit={start} onClose={onClose}>
      <SelectField label="Model" name="model">
        <option value="">Its own</option>
        {options}
      </SelectField>
      <SelectField label="Compare with" name="rival">
        <option value="">No other model</option>
        {options}
      </SelectField>
      <TextField
        label="Runs of each case"
        name="repeat"
        type="number"
        min={1}
        max={20}
        defaultValue={1}
        hint="A model answers differently each time, so a comparison needs several."
        required
      />
      <Disclosure label="More options">
        {edition && <TextField label={`Compare with ${edition}`} name="older" type="number" min={1} />}
        <TextField
          label="Most to spend, in US dollars"
          name="max_cost"
          type="number"
          min={0}
          step="any"
          hint="Past it, no further case starts. Your budgets hold in any case."
        />
      </Disclosure>
    </FormDialog>
  );
}
