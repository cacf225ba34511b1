import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { TextField, verbatim } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { ConcurrencyField } from "./ConcurrencyField";
import { ConnectionForm, type Tested } from "./ConnectionForm";
import { chosenModels, ModelPicker } from "./ModelPicker";

interface NewProviderFormProps {
  /** The way out, such as a Cancel button. */
  aside: ReactNode;
  onAdded: () => unknown;
}

/** Two steps: test a connection, then choose among the models that it offers. */
export function NewProviderForm({ aside, onAdded }: NewProviderFormProps) {
  const { operator } = useMe();
  const sources = useQuery({
    queryKey: ["provider-sources"],
    queryFn: async () => ({
      presets: (await bodyOf(api.GET("/api/v1/provider-presets"))).items,
      // Keys in the server's environment are the operator's.
      found: operator ? (await bodyOf(api.GET("/api/v1/found-keys"))).items : [],
    }),
  });
  const [tested, setTested] = useState<Tested>();

  async function add({ connection }: Tested, entries: Entries) {
    const body = {
      ...connection,
      name: entries.text("name"),
      models: chosenModels(entries),
      concurrency: entries.number("concurrency"),
      check: true,
    };
    await api.POST("/api/v1/providers", { body });
    await refresh("providers", "models");
    await onAdded();
  }

  return (
    <>
      {/* Only hidden, so that Back finds it as it was left. */}
      <div hidden={Boolean(tested)}>
        <Loaded query={sources}>
          {(known) => <ConnectionForm {...known} aside={aside} onTested={setTested} />}
        </Loaded>
      </div>
      {tested && (
        <Form
          submit="Add provider"
          onSubmit={(entries) => add(tested, entries)}
          aside={
            <Button tone="quiet" onClick={() => setTested(undefined)}>
              Back
            </Button>
          }
        >
          <Note tone="good">Reached {tested.connection.url}</Note>
          <ModelPicker offered={tested.models} initial={tested.models.length === 1 ? tested.models : []} />
          <TextField label="Provider name" name="name" defaultValue={tested.name} required {...verbatim} />
          <ConcurrencyField initial={tested.concurrency} />
        </Form>
      )}
    </>
  );
}
