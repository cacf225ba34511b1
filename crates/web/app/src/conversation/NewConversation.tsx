import { useNavigate } from "@tanstack/react-router";
import { Bot, Eye } from "lucide-react";
import type { ReactNode } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { cache } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Failure } from "../api/failure";
import type { Agent } from "../api/types";
import { BudgetNote } from "../budgets/BudgetNote";
import { HarnessLine } from "../harnesses/HarnessLine";
import { ImageLine } from "../images/ImageLine";
import type { Project } from "../projects/queries";
import type { Typed } from "../secrets/Hold";
import { Empty } from "../ui/Empty";
import { Select } from "../ui/Field";
import { Composer } from "./Composer";
import { NoModelNote } from "./NoModelNote";
import { about, conversationQuery, sendMessage } from "./queries";

async function startConversation(
  body: { agent: string; project?: string },
  typed: Typed,
  attachments: string[],
) {
  const conversation = await bodyOf(api.POST("/api/v1/conversations", { body }));
  try {
    await sendMessage(conversation.id, typed, attachments);
  } catch (error) {
    // A refused message would leave an empty conversation. Without an answer, it may have arrived.
    if (Failure.from(error).code)
      await api.DELETE("/api/v1/conversations/{conversation}", about(conversation.id));
    throw error;
  }
  cache.setQueryData(conversationQuery(conversation.id).queryKey, conversation);
  return conversation.id;
}

interface NewConversationProps {
  agents: Agent[];
  agent: Agent | undefined;
  /** The project that it is to be in, which settles the agent. */
  project: Project | undefined;
  onChoose: (name: string) => void;
  /** The cards of what the chosen agent is asking for. */
  approvals: ReactNode;
}

export function NewConversation({ agents, agent, project, onChoose, approvals }: NewConversationProps) {
  const me = useMe();
  const navigate = useNavigate();

  if (!atLeast(me, "member")) {
    return (
      <Empty icon={Eye} title="You are a viewer">
        Viewers cannot start a turn or wake a box. Ask an admin to make you a member.
      </Empty>
    );
  }
  if (!agent) {
    return (
      <Empty icon={Bot} title="This team has no agent">
        {atLeast(me, "admin") ? "Add one under Agents in the settings." : "Ask an admin to add one."}
      </Empty>
    );
  }

  const send = async (typed: Typed, attachments: string[]) => {
    const conversation = await startConversation(
      { agent: agent.name, project: project?.id },
      typed,
      attachments,
    );
    void navigate({ to: "/c/$conversation", params: { conversation } });
  };
  return (
    <div className="flex min-h-0 grow flex-col overflow-y-auto px-3 pb-3 sm:justify-center-safe sm:px-6 sm:pb-[16vh]">
      <div className="px-3 py-8 text-center max-sm:my-auto">
        <h2 className="text-2xl font-semibold tracking-tight sm:text-3xl">What shall we work on?</h2>
        <p className="mx-auto mt-3 max-w-md text-sm/relaxed text-balance text-muted">
          {project
            ? `In ${project.name}, with its folder, instructions and memory.`
            : agent.description || "Your agent runs commands and edits files in a box that is yours alone."}
        </p>
        <HarnessLine agent={agent} className="mt-2 text-xs wrap-anywhere text-muted" />
        <ImageLine agent={agent} className="mt-2 text-xs wrap-anywhere text-muted" />
      </div>
      <div className="mx-auto flex w-full max-w-2xl flex-col gap-3">
        {!project && agents.length > 1 && (
          <Select
            aria-label="Agent"
            className="self-start"
            value={agent.name}
            onChange={(event) => onChoose(event.target.value)}
          >
            {agents.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </Select>
        )}
        {approvals}
        <NoModelNote />
        <BudgetNote />
        <Composer
          place="new"
          agent={agent.name}
          directory={project?.folder}
          placeholder={`Message ${agent.name}`}
          onSend={send}
        />
      </div>
    </div>
  );
}
