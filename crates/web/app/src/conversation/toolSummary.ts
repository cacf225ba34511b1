import {
  Activity,
  AlarmClock,
  AppWindow,
  Brain,
  CalendarClock,
  FilePen,
  FilePlus,
  FileText,
  FileUp,
  Globe,
  GraduationCap,
  Hammer,
  type LucideIcon,
  Monitor,
  MonitorPlay,
  Search,
  SquareTerminal,
  Wrench,
} from "lucide-react";

import type { ToolCall } from "../api/types";
import { browserSummary } from "./browserSummary";
import { type DiffLine, diffLines } from "./diff";

export interface ToolSummary {
  icon: LucideIcon;
  label: string;
  /** The command, path or pattern; for a call that is not understood, its arguments as they came. */
  subject: string;
  diff?: DiffLine[];
}

/** A model wrote the arguments, so any of them may be missing or of the wrong type. */
export function textArguments(json: string): Record<string, string | undefined> {
  try {
    const entries = Object.entries(JSON.parse(json) as object);
    return Object.fromEntries(
      entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"),
    );
  } catch {
    return {};
  }
}

export function summarise({ name, arguments: json }: ToolCall, output = ""): ToolSummary {
  const given = textArguments(json);
  const { command, path, pattern, glob } = given;
  if (name === "shell" && command) return { icon: SquareTerminal, label: "Run", subject: command };
  if (name === "read" && path) return { icon: FileText, label: "Read", subject: path };
  if (name === "write" && path)
    return { icon: FilePlus, label: "Write", subject: path, diff: diffLines("", given.content ?? "") };
  if (name === "edit" && path) {
    return { icon: FilePen, label: "Edit", subject: path, diff: diffLines(given.old ?? "", given.new ?? "") };
  }
  if (name === "search") {
    return {
      icon: Search,
      label: "Search",
      subject: [pattern, glob, path].filter(Boolean).join(" in ") || "all files",
    };
  }
  if (name === "web_fetch" && given.url) return { icon: Globe, label: "Fetch", subject: given.url };
  const browsing = name === "browser" && browserSummary(given, output);
  if (browsing) return { icon: AppWindow, ...browsing };
  if (name === "web_search" && given.query)
    return { icon: Search, label: "Search the web", subject: given.query };
  if (name === "share" && path) return { icon: FileUp, label: "Share", subject: path };
  if (name === "process" && given.action) {
    return { icon: Activity, label: "Process", subject: `${given.action} ${command ?? given.id ?? ""}` };
  }
  if (name === "memory" && given.action) {
    const fact = [given.subject, given.relation, given.object].filter(Boolean).join(" ");
    return { icon: Brain, label: "Memory", subject: `${given.action} ${given.title || given.query || fact}` };
  }
  if (name === "schedule" && given.action) {
    return { icon: CalendarClock, label: "Schedule", subject: `${given.action} ${given.name ?? ""}` };
  }
  if (name === "skill" && given.action) {
    return { icon: GraduationCap, label: "Skill", subject: `${given.action} ${path ?? given.text ?? ""}` };
  }
  if (name === "hand_in" && given.kind && given.text)
    return { icon: FileUp, label: `Hand in ${given.kind}`, subject: given.text };
  if (name === "preview" && given.action) {
    return { icon: MonitorPlay, label: "Preview", subject: `${given.action} ${command ?? given.name ?? ""}` };
  }
  if (name === "workshop" && given.action) {
    return { icon: Hammer, label: "Workshop", subject: `${given.action} ${given.name || given.text || ""}` };
  }
  if (name === "screen" && given.action) {
    return {
      icon: Monitor,
      label: "Screen",
      subject: `${given.action.replace("_", " ")} ${given.text ?? ""}`,
    };
  }
  if (name === "remind" && given.text && given.at)
    return { icon: AlarmClock, label: "Remind", subject: `${given.at}: ${given.text}` };
  return { icon: Wrench, label: name, subject: json };
}

/** Output without the escape sequences that would colour it in a terminal. */
export function withoutEscapes(output: string): string {
  // eslint-disable-next-line no-control-regex -- the escape character is what is looked for
  return output.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "");
}
