import { useQuery } from "@tanstack/react-query";

import { allOf, api } from "../api/client";
import type { SettingInForce } from "../api/types";
import { Foreign } from "../ui/Foreign";
import { capitalise, facts } from "../ui/format";
import { Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { AgentFilter, useChosenAgent } from "./fields";
import { placeName } from "./scopes";

/** The subject that each kind is cached under, so that a change to it refreshes this too. */
const subjects = { model: "models", policy: "policies" };

/** What holds for you with an agent once every scope has had its say, and whose say that is. */
export function InForce({ kind }: { kind: keyof typeof subjects }) {
  const [agent, choose] = useChosenAgent();
  const settings = useQuery({
    queryKey: [subjects[kind], "in-force", agent],
    queryFn: () =>
      allOf((page) => api.GET("/api/v1/settings-in-force", { params: { query: { ...page, agent } } })),
    select: (all) => all.filter((setting) => setting.kind === kind),
    enabled: agent !== undefined,
    staleTime: 0,
  });
  if (agent === undefined || settings.data?.length === 0) return null;

  const source = ({ from, locked_by }: SettingInForce) =>
    facts(
      from ? `Set for ${placeName({ scope: from, agent })}` : "The default",
      locked_by && `locked by ${placeName({ scope: locked_by, agent })}`,
    );
  return (
    <Section
      title="In force"
      lead={`What holds for you with “${agent}”, and where it comes from.`}
      action={<AgentFilter value={agent} onChange={choose} />}
    >
      <Loaded query={settings}>
        {(all) => (
          <table aria-label="In force" className="w-full text-left text-sm wrap-anywhere">
            <tbody className="divide-y border-y">
              {all.map((setting) => (
                <tr key={setting.name}>
                  <th scope="row" className="py-2 pr-3 font-medium">
                    <Foreign text={capitalise(setting.name)} />
                  </th>
                  <td className="min-w-16 py-2 pr-3">{setting.value}</td>
                  <td className="min-w-24 py-2 text-muted">{source(setting)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </Loaded>
    </Section>
  );
}
