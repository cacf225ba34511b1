import {
  Bell,
  Blocks,
  Bot,
  Box,
  Building2,
  Cable,
  ChartColumn,
  Cpu,
  DatabaseBackup,
  Fingerprint,
  Footprints,
  Gauge,
  Globe,
  GraduationCap,
  History,
  KeyRound,
  KeySquare,
  Layers,
  LayoutDashboard,
  ListChecks,
  LockKeyhole,
  type LucideIcon,
  MonitorSmartphone,
  Network,
  NotebookPen,
  Plug,
  Scale,
  Send,
  ScrollText,
  Share2,
  ShieldAlert,
  User,
  Users,
  Wallet,
  Webhook,
} from "lucide-react";
import { type ComponentType, lazy } from "react";

import type { Role } from "../api/types";
import { capitalise } from "../ui/format";

interface Section {
  name: string;
  label: string;
  icon: LucideIcon;
  /** The least role that is shown it. */
  role: Role | "operator";
  Page: ComponentType;
}

/** A page that is fetched when it is opened. `load` gives the module that exports it under its label. */
function section<Name extends string>(
  name: Name,
  icon: LucideIcon,
  role: Section["role"],
  load: () => Promise<NoInfer<Record<Capitalize<Name>, ComponentType>>>,
): Section {
  const label = capitalise(name) as Capitalize<Name>;
  const Page = lazy<ComponentType>(async () => ({ default: (await load())[label] }));
  return { name, label, icon, role, Page };
}

export const groups = [
  {
    label: "You",
    sections: [
      section("account", User, "viewer", () => import("./Account")),
      section("notifications", Bell, "viewer", () => import("../notifications/Notifications")),
      section("devices", MonitorSmartphone, "viewer", () => import("../signin/Devices")),
      section("tokens", KeyRound, "viewer", () => import("./Tokens")),
      { ...section("ssh", KeySquare, "member", () => import("../ssh/Ssh")), label: "SSH" },
      section("shares", Share2, "member", () => import("../shares/Shares")),
      section("triggers", Webhook, "member", () => import("../triggers/Triggers")),
      { ...section("mcp", Cable, "member", () => import("../mcp/Mcp")), label: "MCP" },
    ],
  },
  {
    label: "What agents know",
    sections: [
      section("instructions", NotebookPen, "member", () => import("../library/Instructions")),
      section("skills", GraduationCap, "member", () => import("../library/Skills")),
    ],
  },
  {
    label: "What agents may use",
    sections: [
      section("models", Cpu, "member", () => import("../models/Models")),
      section("providers", Plug, "member", () => import("./Providers")),
      section("internet", Globe, "member", () => import("../internet/Internet")),
      section("secrets", LockKeyhole, "member", () => import("../secrets/Secrets")),
      section("connectors", Blocks, "member", () => import("../connectors/Connectors")),
      section("policies", Scale, "member", () => import("../policies/Policies")),
      section("guardian", ShieldAlert, "member", () => import("../guardian/Guardian")),
      section("budgets", Wallet, "member", () => import("../budgets/Budgets")),
    ],
  },
  {
    label: "Team",
    sections: [
      section("overview", LayoutDashboard, "admin", () => import("../console/Overview")),
      section("members", Users, "viewer", () => import("./Members")),
      section("agents", Bot, "viewer", () => import("./Agents")),
      section("images", Layers, "admin", () => import("../images/Images")),
      section("boxes", Box, "member", () => import("../console/Boxes")),
      section("quotas", Gauge, "viewer", () => import("../console/Quotas")),
    ],
  },
  {
    label: "Org",
    sections: [
      section("teams", Network, "admin", () => import("../orgs/Teams")),
      { ...section("sso", Fingerprint, "owner", () => import("../signin/Sso")), label: "Single sign-on" },
      section("telegram", Send, "owner", () => import("../telegram/Telegram")),
      section("org", Building2, "owner", () => import("../orgs/Org")),
      section("backups", DatabaseBackup, "operator", () => import("../backups/Backups")),
    ],
  },
  {
    label: "Records",
    sections: [
      section("usage", ChartColumn, "member", () => import("./Usage")),
      section("activity", Footprints, "member", () => import("../records/Activity")),
      section("operations", ListChecks, "member", () => import("../operations/Operations")),
      section("generations", History, "admin", () => import("../generations/Generations")),
      section("audit", ScrollText, "owner", () => import("../records/Audit")),
    ],
  },
];
