import { useMemo } from "react";

import { SubagentCard } from "./SubagentCard";
import { TodoCard } from "./TodoCard";
import { ToolCard } from "./ToolCard";
import { textArguments } from "./toolSummary";
import type { ToolUse } from "./transcript";

/** The card that suits a call. One that its tool cannot read gets the plain card, which shows the error. */
export function CallCard({ tool }: { tool: ToolUse }) {
  const { call, result } = tool;
  const { list, task } = useMemo(() => textArguments(call.arguments), [call]);
  if (call.name === "todo" && list !== undefined && result?.is_error === false)
    return <TodoCard list={list} />;
  if (call.name === "subagent" && task) return <SubagentCard task={task} tool={tool} />;
  return <ToolCard tool={tool} />;
}
