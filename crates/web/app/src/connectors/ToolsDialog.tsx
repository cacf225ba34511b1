import { useMutation, useQuery } from "@tanstack/react-query";
import { Wrench } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import type { Connector, ConnectorTool, PolicyEffect } from "../api/types";
import { effects } from "../policies/subjects";
import { PlaceField, YOURS } from "../scopes/fields";
import type { Place } from "../scopes/scopes";
import { Dialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { Select } from "../ui/Field";
import { Foreign } from "../ui/Foreign";
import { Row, Rows } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";

/** Listing the tools connects to the server, so this is also how a connector is tested. */
export function ToolsDialog({ connector, onClose }: { connector: Connector; onClose: () => void }) {
  const [place, setPlace] = useState(YOURS);
  const agent = place.agent ?? connector.agents?.[0];
  const tools = useQuery({
    queryKey: ["connector-tools", connector.id, agent],
    queryFn: () =>
      bodyOf(
        api.GET("/api/v1/connectors/{connector}/tools", {
          params: { path: { connector: connector.id }, query: { agent } },
        }),
      ),
    gcTime: 0,
    refetchOnWindowFocus: false,
  });

  const empty = (
    <Empty icon={Wrench} title="It offers no tools">
      The server answered, but lists none. Check its own settings.
    </Empty>
  );
  return (
    <Dialog
      wide
      title={`Tools of ${connector.name}`}
      description="Each shows the policy that holds for you. A change is saved at once."
      onClose={onClose}
    >
      <Loaded
        query={tools}
        label={connector.kind === "local" ? "Starting it. The first time can take a minute…" : "Connecting…"}
      >
        {({ items, notices }) => (
          <div className="flex flex-col gap-4">
            {notices.map((notice) => (
              <Note key={notice} tone="warning">
                <Foreign text={notice} />
              </Note>
            ))}
            <PlaceField withAgents label="Changes apply to" value={place} onChange={setPlace} />
            <Rows empty={empty}>
              {items.map((tool) => (
                <ToolRow key={tool.alias} connector={connector.name} tool={tool} place={place} />
              ))}
            </Rows>
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

function ToolRow({ connector, tool, place }: { connector: string; tool: ConnectorTool; place: Place }) {
  const setting = useMutation({
    mutationFn: (effect: PolicyEffect) =>
      api.POST("/api/v1/policies", {
        body: { ...place, kind: "connector", subject: `${connector}/${tool.name}`, effect },
      }),
    onSuccess: () => refresh("connector-tools", "policies"),
  });
  const overruled = setting.isSuccess && setting.variables !== tool.effect;

  const detail = (
    <>
      <p className="line-clamp-3">
        <Foreign text={tool.description} />
      </p>
      <div className="mt-2 text-ink empty:hidden">
        <FailureNote error={setting.error} />
        {overruled && (
          <Note tone="warning">It is saved, but another policy holds for you. See Policies.</Note>
        )}
      </div>
    </>
  );
  return (
    <Row title={tool.name} detail={detail}>
      <Select
        aria-label={`Policy for ${tool.name}`}
        className="w-24 shrink-0"
        value={setting.isPending ? setting.variables : tool.effect}
        onChange={({ target }) => setting.mutate(target.value as PolicyEffect)}
      >
        {effects.map(({ value, label }) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </Select>
    </Row>
  );
}
