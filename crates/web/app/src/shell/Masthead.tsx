import * as Radix from "@radix-ui/react-dropdown-menu";
import { useQuery } from "@tanstack/react-query";
import { Check, ChevronsUpDown } from "lucide-react";

import { useMe } from "../account/session";
import { switchTeam } from "../api/team";
import { OrgLogo } from "../orgs/OrgLogo";
import { orgQuery, teamsQuery } from "../orgs/queries";
import { Foreign } from "../ui/Foreign";
import { capitalise } from "../ui/format";

/** The org's logo and name and, for someone in several teams, the choice among them. */
export function Masthead() {
  const me = useMe();
  const { data: org } = useQuery(orgQuery);
  const { data: teams = [] } = useQuery(teamsQuery);
  const name = (
    <span className="block truncate font-semibold tracking-tight">
      <Foreign text={org?.display_name || "Rowhouse"} />
    </span>
  );
  if (teams.length < 2) {
    return (
      <p className="flex h-14 shrink-0 items-center gap-2.5 px-4">
        <OrgLogo size={24} />
        {name}
      </p>
    );
  }
  return (
    <Radix.Root modal={false}>
      <Radix.Trigger className="mx-2 my-1 flex h-12 shrink-0 items-center gap-2.5 rounded-lg px-2 text-left hover:bg-wash">
        <OrgLogo size={24} />
        <span className="min-w-0 grow text-sm/tight">
          {name}
          <span className="block truncate text-xs text-muted">
            <span className="sr-only">Team: </span>
            {me.team}
          </span>
        </span>
        <ChevronsUpDown className="text-muted" />
      </Radix.Trigger>
      <Radix.Portal>
        <Radix.Content
          align="start"
          className="z-50 max-h-96 w-(--radix-dropdown-menu-trigger-width) animate-appear overflow-y-auto rounded-xl border bg-raised p-1 shadow-float outline-none"
        >
          <Radix.RadioGroup value={me.team} onValueChange={(team) => team !== me.team && switchTeam(team)}>
            {teams.map((team) => (
              <Radix.RadioItem
                key={team.id}
                value={team.name}
                className="flex h-9 cursor-pointer items-center gap-2.5 rounded-lg px-2.5 text-sm outline-none data-highlighted:bg-wash pointer-coarse:h-11"
              >
                <Check className={team.name === me.team ? "text-accent" : "invisible"} />
                <span className="grow truncate">{team.name}</span>
                <span className="text-xs text-muted">{capitalise(team.role)}</span>
              </Radix.RadioItem>
            ))}
          </Radix.RadioGroup>
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
