import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import type { SearchService } from "../api/types";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { SecretField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Segments } from "../ui/Segments";

const names = { searxng: "SearXNG", brave: "Brave", tavily: "Tavily" };
const kinds = (["searxng", "brave", "tavily"] as const).map((value) => ({ value, label: names[value] }));

async function remove() {
  await api.DELETE("/api/v1/web-search");
  await refresh("web-search");
}

export function WebSearch() {
  const isOwner = atLeast(useMe(), "owner");
  const settings = useQuery({
    queryKey: ["web-search"],
    queryFn: () => bodyOf(api.GET("/api/v1/web-search")),
  });
  const [changing, setChanging] = useState(false);
  const unset = isOwner ? "Agents cannot search until you choose one." : "Ask an owner to choose one.";
  return (
    <Section
      title="Web search"
      lead="Agents’ searches go to this service, whatever the rules above say. Its key never enters a box."
    >
      <Loaded query={settings}>
        {({ service }) => (
          <Rows>
            <Row title={service ? names[service.kind] : "No search service"} detail={service?.url ?? unset}>
              {isOwner && <Button onClick={() => setChanging(true)}>{service ? "Change" : "Choose"}</Button>}
              {isOwner && service && (
                <RemoveButton
                  subject={names[service.kind]}
                  consequence="Its key is deleted, and agents can no longer search the web."
                  onRemove={remove}
                />
              )}
              {changing && <ServiceDialog service={service} onClose={() => setChanging(false)} />}
            </Row>
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}

function ServiceDialog({ service, onClose }: { service: SearchService | null; onClose: () => void }) {
  const [kind, setKind] = useState(service?.kind ?? "searxng");

  async function save(entries: Entries) {
    await api.PUT("/api/v1/web-search", {
      body: { kind, url: entries.text("url"), key: entries.text("key") },
    });
    await refresh("web-search");
  }

  return (
    <FormDialog
      title="Search service"
      description="One search is made to try it."
      submit="Save"
      onSubmit={save}
      onClose={onClose}
    >
      <Segments label="Service" options={kinds} value={kind} onChange={setKind} />
      {kind === "searxng" ? (
        <TextField
          label="URL"
          name="url"
          type="url"
          placeholder="https://search.example.com"
          defaultValue={service?.kind === kind ? service.url : ""}
          hint="Its settings.yml must have json among search.formats. Only the operator can give a private address."
          required
          {...verbatim}
        />
      ) : (
        <SecretField key={kind} label="API key" name="key" hint="It cannot be shown again." required />
      )}
    </FormDialog>
  );
}
