import { useQuery } from "@tanstack/react-query";
import { Bot, Pencil, Plus, Shield, Trash2 } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import { agentsQuery, modelsQuery } from "../api/queries";
import type { Agent, Model } from "../api/types";
import { HarnessLine } from "../harnesses/HarnessLine";
import { ImageLine } from "../images/ImageLine";
import { accessBadge, AgentAccessDialog, agentAccessQuery } from "../orgs/agentAccess";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { facts, plural } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { AgentDialog } from "./AgentDialog";

/** More are only counted. */
const LISTED_TOOLS = 6;

export function Agents() {
  const admin = atLeast(useMe(), "admin");
  const agents = useQuery(agentsQuery);
  const [adding, setAdding] = useState(false);

  const empty = (
    <Empty icon={Bot} title="No agents">
      {admin ? "Add one, and every member can start a conversation with it." : "Ask an admin to add one."}
    </Empty>
  );
  return (
    <Section
      title="Agents"
      lead="An agent is a persona, a model, tools and limits. Each member gets a box of their own with each."
      action={
        admin && (
          <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
            New agent
          </Button>
        )
      }
    >
      <Loaded query={agents}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((agent) => (
              <AgentRow key={agent.id} agent={agent} editable={admin} />
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && <AgentDialog onClose={() => setAdding(false)} />}
    </Section>
  );
}

/** Before any member's own choice. */
function modelOf(agent: Agent, models: Model[] = []): string {
  const own = models.find(({ id }) => id === agent.model);
  if (own) return own.name;
  for (const scope of ["team", "org"] as const) {
    const inherited = models.find(({ default_of }) => default_of.includes(scope));
    if (inherited) return `${inherited.name} (the ${scope}’s default)`;
  }
  return "No model yet";
}

function AgentRow({ agent, editable }: { agent: Agent; editable: boolean }) {
  const { data: models } = useQuery(modelsQuery);
  const me = useMe();
  const { data: accesses } = useQuery({ ...agentAccessQuery, enabled: editable });
  const access = accesses?.find((it) => it.agent === agent.name);
  const [dialog, setDialog] = useState<"edit" | "access" | "delete">();
  const close = () => setDialog(undefined);

  async function remove() {
    await api.DELETE("/api/v1/agents/{agent}", { params: { path: { agent: agent.name } } });
    await refresh("agents", "conversations", "boxes");
  }

  const { tools } = agent;
  const listed = tools.length > LISTED_TOOLS ? plural(tools.length, "tool") : tools.join(", ");
  const detail = (
    <>
      <p>{agent.description}</p>
      <p>{facts(modelOf(agent, models), listed || "no tools")}</p>
      <HarnessLine agent={agent} />
      <ImageLine agent={agent} />
    </>
  );
  return (
    <Row title={agent.name} badges={[accessBadge(access)]} detail={detail}>
      {editable && (
        <Menu
          label={`Actions for ${agent.name}`}
          actions={[
            { label: "Edit", icon: Pencil, run: () => setDialog("edit") },
            access !== undefined &&
              atLeast(me, access.least_role) && {
                label: "Who may use it",
                icon: Shield,
                run: () => setDialog("access"),
              },
            { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
          ]}
        />
      )}
      {dialog === "edit" && <AgentDialog agent={agent} onClose={close} />}
      {dialog === "access" && access && <AgentAccessDialog access={access} onClose={close} />}
      {dialog === "delete" && (
        <Confirm
          title={`Delete ${agent.name}?`}
          description="Every member’s conversations with it, and all files in its boxes, will be gone for good."
          action="Delete"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}
