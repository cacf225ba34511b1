// Which roles may use an agent.
import { queryOptions } from "@tanstack/react-query";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { allOf, api } from "../api/client";
import type { Role } from "../api/types";
import { FormDialog } from "../ui/Dialog";
import { SelectField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import type { AgentAccess } from "./queries";

const audiences: { role: Role; label: string }[] = [
  { role: "member", label: "All members" },
  { role: "admin", label: "Admins and owners" },
  { role: "owner", label: "Only owners" },
];

/** For an admin. */
export const agentAccessQuery = queryOptions({
  queryKey: ["agents", "access"],
  queryFn: () => allOf((query) => api.GET("/api/v1/agent-access", { params: { query } })),
});

/** False for an agent that is open to all. */
export function accessBadge(access: AgentAccess | undefined) {
  return audiences.find(({ role }) => role !== "member" && role === access?.least_role)?.label ?? false;
}

export function AgentAccessDialog({ access, onClose }: { access: AgentAccess; onClose: () => void }) {
  const me = useMe();

  async function save(entries: Entries) {
    await api.PUT("/api/v1/agent-access/{agent}", {
      params: { path: { agent: access.agent } },
      body: { least_role: entries.text("least_role") as Role },
    });
    await refresh("agents", "boxes");
  }

  return (
    <FormDialog
      title={`Who may use ${access.agent}?`}
      description="Whoever loses it has their box with it stopped, and keeps its files and conversations."
      submit="Save"
      onSubmit={save}
      onClose={onClose}
    >
      <SelectField label="It is for" name="least_role" defaultValue={access.least_role}>
        {audiences
          .filter(({ role }) => atLeast(me, role))
          .map(({ role, label }) => (
            <option key={role} value={role}>
              {label}
            </option>
          ))}
      </SelectField>
    </FormDialog>
  );
}
