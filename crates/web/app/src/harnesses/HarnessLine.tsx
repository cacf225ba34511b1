import { useQuery } from "@tanstack/react-query";

import type { Agent } from "../api/types";
import { joinCommand } from "../connectors/launch";
import { facts, formatDate } from "../ui/format";
import { harnessesQuery } from "./queries";

/** Whoever edits an agent can steer its boxes, so every member sees what they run, and since when. */
export function HarnessLine({ agent, className }: { agent: Agent; className?: string }) {
  const { data: harnesses } = useQuery(harnessesQuery);
  const { harness, harness_command: command, harness_changed_at: changed } = agent;
  if (harness === "rowhouse" && !changed) return null;

  const title = harnesses?.find(({ name }) => name === harness)?.title ?? harness;
  const what = harness === "custom" ? joinCommand(command) : title;
  return (
    <p className={className}>{facts(`Harness: ${what}`, changed && `changed ${formatDate(changed)}`)}</p>
  );
}
