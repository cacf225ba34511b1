import { useQuery } from "@tanstack/react-query";
import { Pencil, Plug, Plus, Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api, bodyOf } from "../api/client";
import type { Provider } from "../api/types";
import { owners, useProviderScopes } from "../models/scopes";
import { ConcurrencyField } from "../providers/ConcurrencyField";
import { chosenModels, ModelPicker } from "../providers/ModelPicker";
import { NewProviderForm } from "../providers/NewProviderForm";
import { Button } from "../ui/Button";
import { Confirm, Dialog, FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";

export function Providers() {
  const mayAdd = useProviderScopes().length > 0;
  const providers = useQuery({
    queryKey: ["providers"],
    queryFn: () => allOf((query) => api.GET("/api/v1/providers", { params: { query } })),
  });
  const [adding, setAdding] = useState(false);
  const close = () => setAdding(false);

  const empty = (
    <Empty icon={Plug} title="No provider of yours yet">
      {mayAdd
        ? "Add one to give your agents a model."
        : "An owner can add one for everybody, or let you add your own."}
    </Empty>
  );
  return (
    <Section
      title="Providers"
      lead="Where the models come from. Keys never enter a box."
      action={
        mayAdd && (
          <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
            New provider
          </Button>
        )
      }
    >
      <Loaded query={providers}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((provider) => (
              <ProviderRow key={provider.id} provider={provider} />
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && (
        <Dialog wide title="New provider" onClose={close}>
          <NewProviderForm aside={<Button onClick={close}>Cancel</Button>} onAdded={close} />
        </Dialog>
      )}
    </Section>
  );
}

function ProviderRow({ provider }: { provider: Provider }) {
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const close = () => setDialog(undefined);
  const params = { path: { provider: provider.id } };
  // A provider that is down can still be edited, so a failure here is not shown.
  const { data: offered } = useQuery({
    queryKey: ["offered-models", provider.id],
    queryFn: () => bodyOf(api.GET("/api/v1/providers/{provider}/offered-models", { params })),
    enabled: dialog === "edit",
  });

  async function save(entries: Entries) {
    const url = entries.text("url");
    const body = {
      url: url === provider.url ? undefined : url,
      key: entries.text("key") || undefined,
      models: chosenModels(entries),
      concurrency: entries.number("concurrency"),
      check: true,
    };
    await api.PATCH("/api/v1/providers/{provider}", { params, body });
    await refresh("providers", "models");
  }

  async function remove() {
    await api.DELETE("/api/v1/providers/{provider}", { params });
    await refresh("providers", "models");
  }

  const detail = (
    <>
      <p>
        {provider.url} · {provider.has_key ? "key stored" : "no key"}
        {provider.concurrency !== null && ` · ${provider.concurrency} at once`}
      </p>
      <p>{provider.models.join(", ")}</p>
    </>
  );
  return (
    <Row
      title={provider.name}
      badges={[
        { text: owners[provider.scope], tone: "plain" },
        !provider.allowed && { text: "Turned off by the org", tone: "warning" },
      ]}
      detail={detail}
    >
      {provider.editable && (
        <Menu
          label={`Actions for ${provider.name}`}
          actions={[
            { label: "Edit", icon: Pencil, run: () => setDialog("edit") },
            { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
          ]}
        />
      )}
      {dialog === "edit" && (
        <FormDialog wide title={`Edit ${provider.name}`} submit="Save" onSubmit={save} onClose={close}>
          <TextField label="Base URL" name="url" type="url" defaultValue={provider.url} required />
          <TextField
            label="New API key"
            name="key"
            type="password"
            autoComplete="off"
            hint={provider.has_key && "Leave it empty to keep the stored key. A new URL needs the key again."}
          />
          <ModelPicker
            offered={[...new Set([...provider.models, ...(offered?.models ?? [])])]}
            initial={provider.models}
          />
          <ConcurrencyField initial={provider.concurrency} />
        </FormDialog>
      )}
      {dialog === "delete" && (
        <Confirm
          title={`Delete ${provider.name}?`}
          description="Its key is forgotten, and agents can no longer use its models."
          action="Delete"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}
