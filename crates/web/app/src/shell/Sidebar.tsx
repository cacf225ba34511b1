import { Link, type LinkProps } from "@tanstack/react-router";
import {
  Brain,
  CalendarClock,
  FolderKanban,
  Hammer,
  Hash,
  Inbox,
  type LucideIcon,
  Search,
  Settings,
  ShieldCheck,
  SquarePen,
  SquareTerminal,
} from "lucide-react";
import type { ReactNode } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { useApprovalCount } from "../approvals/pending";
import { BackupReminder } from "../backups/BackupReminder";
import { Unread } from "../chats/Unread";
import { ConversationList } from "../conversation/ConversationList";
import { useUnreadCount } from "../inbox/queries";
import { Count } from "../ui/Count";
import { Masthead } from "./Masthead";

const linkStyle = "flex shrink-0 items-center gap-2.5 rounded-lg px-2.5 text-sm hover:bg-wash";

export function Sidebar() {
  const me = useMe();
  const works = atLeast(me, "member");
  const approvals = useApprovalCount();
  const unread = useUnreadCount();
  return (
    <nav aria-label="Main" className="relative flex h-full flex-col bg-sunken">
      <Masthead />
      {works && (
        <Link to="/" className={`${linkStyle} mx-2 h-9 font-medium pointer-coarse:h-11`}>
          <SquarePen className="text-accent" />
          New conversation
        </Link>
      )}
      {/* The pages scroll away with the conversations, which a low screen would otherwise have no room for. */}
      <div className="relative min-h-0 grow overflow-y-auto px-2 pb-2">
        <PageLink to="/inbox" label="Inbox" icon={Inbox}>
          <Count of={unread} />
        </PageLink>
        {works && (
          <PageLink to="/approvals" label="Approvals" icon={ShieldCheck}>
            <Count of={approvals} />
          </PageLink>
        )}
        <PageLink to="/search" label="Search" icon={Search} />
        <PageLink to="/rooms" label="Rooms" icon={Hash}>
          <Unread />
        </PageLink>
        {works && <PageLink to="/workbench" label="Workbench" icon={SquareTerminal} />}
        <PageLink to="/projects" label="Projects" icon={FolderKanban} />
        <PageLink to="/schedules" label="Schedules" icon={CalendarClock} />
        <PageLink to="/workshop" label="Workshop" icon={Hammer} />
        <PageLink to="/memory" label="Memory" icon={Brain} />
        <ConversationList />
      </div>
      <BackupReminder />
      <Link to="/settings/$section" params={{ section: "account" }} className={`${linkStyle} m-2 h-11`}>
        <span
          aria-hidden
          className="grid size-7 shrink-0 place-items-center rounded-full bg-accent-wash text-xs font-semibold text-accent uppercase"
        >
          {me.name.charAt(0)}
        </span>
        <span className="sr-only">Settings for </span>
        <span className="grow truncate font-medium">{me.name}</span>
        <Settings className="text-muted" />
      </Link>
    </nav>
  );
}

interface PageLinkProps {
  to: LinkProps["to"];
  label: string;
  icon: LucideIcon;
  children?: ReactNode;
}

function PageLink({ to, label, icon: Icon, children }: PageLinkProps) {
  return (
    <Link
      to={to}
      className={`${linkStyle} h-8 -outline-offset-2 aria-[current=page]:bg-wash pointer-coarse:h-11`}
    >
      <Icon className="text-muted" />
      <span className="grow">{label}</span>
      {children}
    </Link>
  );
}
