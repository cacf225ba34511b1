import { useQuery } from "@tanstack/react-query";
import { Bot, KeyRound, Plus, RefreshCw, Trash2 } from "lucide-react";
import { useState } from "react";

import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import { secretsQuery } from "../api/queries";
import type { Secret } from "../api/types";
import { agentsPhrase } from "../scopes/fields";
import { placeName } from "../scopes/scopes";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { facts, formatAgo } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { GitIdentity } from "./GitIdentity";
import { MasterKey } from "./MasterKey";
import { presets } from "./presets";
import { GrantDialog, NewSecretDialog, RotateDialog } from "./SecretDialogs";

export function Secrets() {
  const { operator } = useMe();
  const secrets = useQuery(secretsQuery);
  const [adding, setAdding] = useState(false);

  const empty = (
    <Empty icon={KeyRound} title="No secrets yet">
      Store a GitHub token, and your agent can clone and push without ever holding it.
    </Empty>
  );
  return (
    <>
      <Section
        title="Secrets"
        lead="A box gets a placeholder. Rowhouse swaps in the real value on its way to the hosts that you name, and never shows it again."
        action={
          <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
            New secret
          </Button>
        }
      >
        <Loaded query={secrets}>
          {(all) => (
            <Rows empty={empty}>
              {all.map((secret) => (
                <SecretRow key={secret.id} secret={secret} />
              ))}
            </Rows>
          )}
        </Loaded>
        {adding && <NewSecretDialog existing={secrets.data ?? []} onClose={() => setAdding(false)} />}
      </Section>
      <GitIdentity />
      {operator && <MasterKey />}
    </>
  );
}

function SecretRow({ secret }: { secret: Secret }) {
  const { name, scope, preset } = secret;
  const [dialog, setDialog] = useState<"rotate" | "grant" | "remove">();
  const close = () => setDialog(undefined);

  async function remove() {
    await api.DELETE("/api/v1/secrets/{name}", { params: { path: { name }, query: { scope } } });
    await refresh("secrets");
  }

  const detail = (
    <>
      <p>{secret.hosts.join(", ")}</p>
      <p>
        {facts(
          `For ${placeName(secret)}`,
          agentsPhrase(secret.agents),
          secret.connectors.length > 0 && `connectors: ${secret.connectors.join(", ")}`,
          secret.query
            ? `in the query as ${secret.query}`
            : secret.header !== "authorization" && `in ${secret.header}`,
          `changed ${formatAgo(secret.updated_at)}`,
        )}
      </p>
    </>
  );
  return (
    <Row
      title={name}
      badges={[
        preset ? presets[preset].label : false,
        secret.plain_http && { text: "Plain HTTP", tone: "warning" },
        !secret.hosts_allowed && { text: "Hosts not allowed", tone: "warning" },
      ]}
      detail={detail}
    >
      {secret.editable && (
        <Menu
          label={`Actions for ${name}`}
          actions={[
            { label: "Rotate", icon: RefreshCw, run: () => setDialog("rotate") },
            { label: "Grant", icon: Bot, run: () => setDialog("grant") },
            { label: "Remove", icon: Trash2, destroys: true, run: () => setDialog("remove") },
          ]}
        />
      )}
      {dialog === "rotate" && <RotateDialog secret={secret} onClose={close} />}
      {dialog === "grant" && <GrantDialog secret={secret} onClose={close} />}
      {dialog === "remove" && (
        <Confirm
          title={`Remove ${name}?`}
          description="Its value is forgotten, and its placeholder stops working at once, in running boxes too."
          action="Remove"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}
