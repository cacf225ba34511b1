import { Link, useParams } from "@tanstack/react-router";
import { Bot, Box, ChartColumn, KeyRound, Plug, User, Users } from "lucide-react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { MissingPage } from "../shell/DeadEnds";
import { TopBar } from "../shell/TopBar";
import { capitalise } from "../ui/format";
import { Account } from "./Account";
import { Agents } from "./Agents";
import { Boxes } from "./Boxes";
import { Members } from "./Members";
import { Providers } from "./Providers";
import { Tokens } from "./Tokens";
import { Usage } from "./Usage";

const sections = [
  { name: "account", icon: User, Page: Account, role: "viewer" },
  { name: "tokens", icon: KeyRound, Page: Tokens, role: "viewer" },
  { name: "members", icon: Users, Page: Members, role: "viewer" },
  { name: "providers", icon: Plug, Page: Providers, role: "admin" },
  { name: "agents", icon: Bot, Page: Agents, role: "viewer" },
  { name: "boxes", icon: Box, Page: Boxes, role: "member" },
  { name: "usage", icon: ChartColumn, Page: Usage, role: "member" },
] as const;

export function SettingsPage() {
  const me = useMe();
  const { section } = useParams({ strict: false });
  const allowed = sections.filter(({ role }) => atLeast(me, role));
  const current = allowed.find(({ name }) => name === section);

  return (
    <div className="flex min-w-0 grow flex-col">
      <TopBar title="Settings" />
      <div className="relative min-h-0 grow overflow-y-auto px-4 [scrollbar-gutter:stable] sm:px-6">
        <div className="mx-auto flex max-w-4xl flex-col gap-6 pb-16 lg:flex-row lg:gap-12 lg:pt-6">
          <nav
            aria-label="Settings"
            className="flex shrink-0 flex-wrap gap-0.5 max-lg:border-b max-lg:pb-3 lg:w-40 lg:flex-col"
          >
            {allowed.map(({ name, icon: Icon }) => (
              <Link
                key={name}
                to="/settings/$section"
                params={{ section: name }}
                className="flex h-9 items-center gap-2.5 rounded-lg px-3 text-sm font-medium text-muted hover:text-ink aria-[current=page]:bg-wash aria-[current=page]:text-ink"
              >
                <Icon className="max-lg:hidden" />
                {capitalise(name)}
              </Link>
            ))}
          </nav>
          <div className="flex min-w-0 grow flex-col gap-10">
            {current ? <current.Page /> : <MissingPage />}
          </div>
        </div>
      </div>
    </div>
  );
}
