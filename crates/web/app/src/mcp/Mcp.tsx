import { useQuery } from "@tanstack/react-query";
import { Cable, KeyRound } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api, bodyOf } from "../api/client";
import { agentsQuery } from "../api/queries";
import type { McpClient } from "../api/types";
import { CodeBlock } from "../conversation/CodeBlock";
import { Button } from "../ui/Button";
import { CopyField } from "../ui/CopyButton";
import { Confirm, FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { SelectField, TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { formatAgo, formatDate } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { type ClientName, recipes } from "./recipes";

export function Mcp() {
  const agents = useQuery(agentsQuery);
  const clients = useQuery({
    queryKey: ["mcp-clients"],
    queryFn: () => allOf((query) => api.GET("/api/v1/mcp-clients", { params: { query } })),
  });
  const empty = (
    <Empty icon={Cable} title="No clients yet">
      Paste the lines above into yours, and it appears here.
    </Empty>
  );
  return (
    <>
      <Section
        title="Bring your own agent"
        lead="Let Claude Code, Codex or any other MCP client work in your box, with an agent’s tools and connectors. It thinks with its own model, on your own subscription."
      >
        <Loaded query={agents}>{(all) => <Connect agents={all.map(({ name }) => name)} />}</Loaded>
      </Section>
      <Section title="Your clients" lead="Each can do what one agent can do for you, and no more.">
        <Loaded query={clients}>
          {(all) => (
            <Rows empty={empty}>
              {all.map((client) => (
                <ClientRow key={client.id} client={client} />
              ))}
            </Rows>
          )}
        </Loaded>
      </Section>
    </>
  );
}

function Connect({ agents }: { agents: string[] }) {
  const [agent, setAgent] = useState(agents[0]);
  const [client, setClient] = useState<ClientName>("Claude Code");
  const [creating, setCreating] = useState(false);
  const [tokens, setTokens] = useState(new Map<string, string>());
  if (!agent) return <Note tone="warning">The team has no agent. An admin can add one under Agents.</Note>;

  const token = tokens.get(agent);
  const { where, language, code } = recipes[client]({ origin: location.origin, agent, token });
  async function create(entries: Entries) {
    const made = await bodyOf(
      api.POST("/api/v1/mcp-clients", { body: { agent, label: entries.text("label") } }),
    );
    setTokens(new Map(tokens).set(made.agent, made.token));
    await refresh("mcp-clients");
  }

  return (
    <div className="flex flex-col gap-4">
      <div className="grid gap-4 sm:grid-cols-2">
        <SelectField label="Agent" value={agent} onChange={({ target }) => setAgent(target.value)}>
          {agents.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </SelectField>
        <SelectField
          label="Client"
          value={client}
          onChange={({ target }) => setClient(target.value as ClientName)}
        >
          {Object.keys(recipes).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </SelectField>
      </div>
      <CopyField label="Address" text={`${location.origin}/mcp/${agent}`} />
      <p className="text-sm/relaxed text-muted">{where}</p>
      <CodeBlock code={code} language={language} />
      {token ? (
        <Note tone="good">These lines hold your new token. Copy them now: it is not shown again.</Note>
      ) : (
        <div className="flex flex-wrap items-center justify-between gap-3">
          <p className="grow basis-64 text-sm/relaxed text-muted">
            The client sends you here to agree. One that cannot sign in, or has no browser, needs a token.
          </p>
          <Button icon={KeyRound} onClick={() => setCreating(true)}>
            Use a token
          </Button>
        </div>
      )}
      {creating && (
        <FormDialog
          title={`New token for ${agent}`}
          submit="Create token"
          onSubmit={create}
          onClose={() => setCreating(false)}
        >
          <TextField label="Label" name="label" hint="Where it will be used, such as “laptop”." required />
        </FormDialog>
      )}
    </div>
  );
}

function ClientRow({ client: { id, label, agent, host, created_at, last_used_at } }: { client: McpClient }) {
  const [revoking, setRevoking] = useState(false);
  async function revoke() {
    await api.DELETE("/api/v1/mcp-clients/{client}", { params: { path: { client: id } } });
    await refresh("mcp-clients");
  }
  const facts = [
    `${host ? `Signed in from ${host}` : "Token made"} on ${formatDate(created_at)}`,
    last_used_at ? `last used ${formatAgo(last_used_at)}` : "never used",
  ];
  return (
    <Row title={label} badges={[{ text: agent, tone: "plain" }]} detail={facts.join(" · ")}>
      <Button onClick={() => setRevoking(true)}>Revoke</Button>
      {revoking && (
        <Confirm
          title="Revoke this client?"
          description="Its calls end at once. What it has done in your box stays."
          action="Revoke"
          onConfirm={revoke}
          onClose={() => setRevoking(false)}
        />
      )}
    </Row>
  );
}
