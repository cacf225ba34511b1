import { useMutation, useQuery } from "@tanstack/react-query";
import { Blocks, FileInput, LogOut, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { connectorsQuery } from "../api/queries";
import type { Connector } from "../api/types";
import { agentsPhrase } from "../scopes/fields";
import { placeName } from "../scopes/scopes";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { facts } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { ConnectorDialog } from "./ConnectorDialog";
import { ImportDialog } from "./ImportDialog";
import { joinCommand } from "./launch";
import { signIn } from "./signIn";
import { ToolsDialog } from "./ToolsDialog";

export function Connectors() {
  const connectors = useQuery(connectorsQuery);
  const [dialog, setDialog] = useState<"add" | "import">();
  const close = () => setDialog(undefined);

  const empty = (
    <Empty icon={Blocks} title="No connectors yet">
      Add an MCP server, or import the ones that another app already uses.
    </Empty>
  );
  return (
    <Section
      title="Connectors"
      lead="MCP servers, whose tools your agents can call. Their tokens never enter a box."
      action={
        <div className="flex gap-2">
          <Button icon={FileInput} onClick={() => setDialog("import")}>
            Import
          </Button>
          <Button tone="primary" icon={Plus} onClick={() => setDialog("add")}>
            New connector
          </Button>
        </div>
      }
    >
      <Loaded query={connectors}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((connector) => (
              <ConnectorRow key={connector.id} connector={connector} />
            ))}
          </Rows>
        )}
      </Loaded>
      {dialog === "add" && <ConnectorDialog onClose={close} />}
      {dialog === "import" && <ImportDialog onClose={close} />}
    </Section>
  );
}

function ConnectorRow({ connector }: { connector: Connector }) {
  const { id, name, authorized, editable } = connector;
  const [dialog, setDialog] = useState<"tools" | "edit" | "remove">();
  const close = () => setDialog(undefined);
  const params = { path: { connector: id } };

  const session = useMutation({
    mutationFn: async () => {
      if (!authorized) return signIn(id);
      await api.DELETE("/api/v1/connectors/{connector}/authorization", { params });
      await refresh("connectors");
    },
  });

  async function remove() {
    await api.DELETE("/api/v1/connectors/{connector}", { params });
    await refresh("connectors", "secrets", "policies");
  }

  const detail = (
    <>
      <p className="line-clamp-2">{connector.url ?? joinCommand(connector.command ?? [])}</p>
      <p>
        {facts(
          `For ${placeName(connector)}`,
          agentsPhrase(connector.agents),
          connector.auth === "token" && "token stored",
          connector.kind === "local" && `reaches ${connector.hosts.join(", ") || "no host"}`,
        )}
      </p>
      <div className="mt-2 text-ink empty:hidden">
        <FailureNote error={session.error} />
      </div>
    </>
  );
  return (
    <Row
      title={name}
      badges={[
        connector.kind === "local" && { text: "Local", tone: "plain" },
        authorized === true && "Signed in",
        connector.void && { text: "Host not allowed", tone: "warning" },
      ]}
      detail={detail}
    >
      {authorized === false ? (
        <Button busy={session.isPending} onClick={() => session.mutate()}>
          Sign in
        </Button>
      ) : (
        <Button onClick={() => setDialog("tools")}>Tools</Button>
      )}
      {(editable || authorized) && (
        <Menu
          label={`Actions for ${name}`}
          actions={[
            authorized === true && { label: "Sign out", icon: LogOut, run: () => session.mutate() },
            editable && { label: "Edit", icon: Pencil, run: () => setDialog("edit") },
            editable && { label: "Remove", icon: Trash2, destroys: true, run: () => setDialog("remove") },
          ]}
        />
      )}
      {dialog === "tools" && <ToolsDialog connector={connector} onClose={close} />}
      {dialog === "edit" && <ConnectorDialog connector={connector} onClose={close} />}
      {dialog === "remove" && (
        <Confirm
          title={`Remove ${name}?`}
          description="Agents lose its tools at once. Its tokens, and any files in its boxes, are gone for good."
          action="Remove"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}
