import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import { modelsQuery } from "../api/queries";
import type { Model } from "../api/types";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { facts } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";

/** Prices such as $0.075 are common, and are shown as they were entered. */
const price = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumFractionDigits: 6 });

/** They are `needed` under a cap in dollars. */
export function Prices({ needed }: { needed: boolean }) {
  // No budget counts the calls to a member’s own models.
  const models = useQuery(modelsQuery).data?.filter(({ scope }) => scope !== "member");
  if (!models?.length) return null;
  return (
    <Section
      title="Prices"
      lead="US dollars for a million tokens. Costs, and caps in dollars, are worked out from these."
    >
      <Rows>
        {models.map((model) => (
          <PriceRow key={model.id} model={model} needed={needed} />
        ))}
      </Rows>
    </Section>
  );
}

function PriceRow({ model, needed }: { model: Model; needed: boolean }) {
  const owner = atLeast(useMe(), "owner");
  const [changing, setChanging] = useState(false);
  const { input_price: input, output_price: output } = model;
  const priced = input !== null && output !== null;

  async function save(entries: Entries) {
    const body = { input_price: entries.number("input"), output_price: entries.number("output") };
    await api.PUT("/api/v1/models/{model}/price", { params: { path: { model: model.id } }, body });
    await refresh("models", "budgets");
  }

  const amount = { type: "number", min: 0, step: "any" };
  return (
    <Row
      title={model.name}
      badges={[needed && !priced && { text: "Needs a price", tone: "warning" }]}
      detail={facts(
        model.provider,
        priced ? `${price.format(input)} input, ${price.format(output)} output` : "no price",
      )}
    >
      {owner && <Button onClick={() => setChanging(true)}>{priced ? "Change" : "Set price"}</Button>}
      {changing && (
        <FormDialog
          title={`Price of ${model.name}`}
          description="US dollars for a million tokens, from the next call on. For a model that costs you nothing, enter 0."
          submit="Save"
          onSubmit={save}
          onClose={() => setChanging(false)}
        >
          <div className="grid grid-cols-2 gap-4">
            <TextField label="Input" name="input" defaultValue={input ?? undefined} {...amount} />
            <TextField label="Output" name="output" defaultValue={output ?? undefined} {...amount} />
          </div>
        </FormDialog>
      )}
    </Row>
  );
}
