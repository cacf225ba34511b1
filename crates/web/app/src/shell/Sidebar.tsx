import { Link } from "@tanstack/react-router";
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

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { useApprovalCount } from "../approvals/pending";
import { BackupReminder } from "../backups/BackupReminder";
import { Unread } from "../chats/Unread";
import { ConversationList } from "../conversation/ConversationList";
import { useUnreadCount } from "../inbox/queries";
import { Masthead } from "./Masthead";

const linkStyle = "flex shrink-0 items-center gap-2.5 rounded-lg px-2.5 text-sm hover:bg-wash";

const pages = [
  { to: "/search", label: "Search", icon: Search },
  { to: "/rooms", label: "Rooms", icon: Hash },
  { to: "/workbench", label: "Workbench", icon: SquareTerminal },
  { to: "/projects", label: "Projects", icon: FolderKanban },
  { to: "/schedules", label: "Schedules", icon: CalendarClock },
  { to: "/workshop", label: "Workshop", icon: Hammer },
  { to: "/memory", label: "Memory", icon: Brain },
] as const;

export function Sidebar() {
  const me = useMe();
  const works = atLeast(me, "member");
  const approvals = useApprovalCount();
  const unread = useUnreadCount();
  return (
    <nav aria-label="Main" className="flex h-full flex-col bg-sunken">
      <Masthead />
      {works && (
        <Link to="/" className={`${linkStyle} mx-2 h-9 font-medium pointer-coarse:h-11`}>
          <SquarePen className="text-accent" />
          New conversation
        </Link>
      )}
      <CountedLink to="/inbox" label="Inbox" icon={Inbox} count={unread} />
      {works && <CountedLink to="/approvals" label="Approvals" icon={ShieldCheck} count={approvals} />}
      {pages
        .filter(({ to }) => works || to !== "/workbench")
        .map(({ to, label, icon: Icon }) => (
          <Link
            key={to}
            to={to}
            className={`${linkStyle} mx-2 h-9 aria-[current=page]:bg-wash pointer-coarse:h-11`}
          >
            <Icon className="text-muted" />
            {label}
            {to === "/rooms" && <Unread />}
          </Link>
        ))}
      <div className="min-h-0 grow overflow-y-auto px-2 pb-2">
        <ConversationList />
      </div>
      <BackupReminder />
      <Link
        to="/settings/$section"
        params={{ section: "account" }}
        aria-label={`Settings for ${me.name}`}
        className={`${linkStyle} m-2 h-11`}
      >
        <span className="grid size-7 shrink-0 place-items-center rounded-full bg-accent-wash text-xs font-semibold text-accent uppercase">
          {me.name.charAt(0)}
        </span>
        <span className="grow truncate font-medium">{me.name}</span>
        <Settings className="text-muted" />
      </Link>
    </nav>
  );
}

interface CountedLinkProps {
  to: "/inbox" | "/approvals";
  label: string;
  icon: LucideIcon;
  count: number;
}

function CountedLink({ to, label, icon: Icon, count }: CountedLinkProps) {
  return (
    <Link to={to} className={`${linkStyle} mx-2 h-9 aria-[current=page]:bg-wash pointer-coarse:h-11`}>
      <Icon className="text-muted" />
      <span className="grow">{label}</span>
      {count > 0 && (
        <span className="min-w-5 rounded-full bg-accent px-1.5 text-center text-xs/5 font-semibold text-on-accent">
          {count}
        </span>
      )}
    </Link>
  );
}
