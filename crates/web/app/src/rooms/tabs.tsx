import {
  Brain,
  FileDiff,
  FolderOpen,
  GitBranch,
  type LucideIcon,
  MonitorPlay,
  Settings,
  SquareTerminal,
} from "lucide-react";
import { type ComponentType, lazy } from "react";

import { onUse } from "../ui/onUse";
import type { Room, Thread } from "./queries";

export interface TabProps {
  room: Room;
  thread?: Thread;
  /** More than a viewer, in a room that is not archived. */
  mayWork: boolean;
  /** A tab that has been opened is only hidden afterwards, so that its shell or upload goes on. */
  visible: boolean;
}

interface Tab {
  name: string;
  label: string;
  icon: LucideIcon;
  /** By default, in both. */
  only?: "room" | "thread";
  /** It wakes a box. */
  needsWork?: boolean;
  Content: ComponentType<TabProps>;
}

const tabs: Tab[] = [
  {
    name: "threads",
    label: "Threads",
    icon: GitBranch,
    only: "room",
    Content: onUse(() => import("./Threads"), "Threads"),
  },
  {
    name: "changes",
    label: "Changes",
    icon: FileDiff,
    only: "thread",
    needsWork: true,
    Content: onUse(() => import("./Changes"), "Changes"),
  },
  {
    name: "files",
    label: "Files",
    icon: FolderOpen,
    needsWork: true,
    Content: onUse(() => import("./RoomFiles"), "RoomFiles"),
  },
  {
    name: "terminal",
    label: "Terminal",
    icon: SquareTerminal,
    needsWork: true,
    Content: onUse(() => import("../workbench/Terminals"), "RoomTerminals"),
  },
  {
    name: "previews",
    label: "Previews",
    icon: MonitorPlay,
    needsWork: true,
    Content: lazy(async () => {
      const { Previews } = await import("../previews/Previews");
      return {
        default: ({ room, thread, visible }: TabProps) => (
          <Previews place={{ room: room.slug }} thread={thread?.name} visible={visible} />
        ),
      };
    }),
  },
  {
    name: "memory",
    label: "Memory",
    icon: Brain,
    Content: onUse(() => import("../memory/RoomMemory"), "RoomMemory"),
  },
  {
    name: "settings",
    label: "Settings",
    icon: Settings,
    only: "room",
    Content: onUse(() => import("./RoomSettings"), "RoomSettings"),
  },
  {
    name: "settings",
    label: "Settings",
    icon: Settings,
    only: "thread",
    Content: onUse(() => import("./ThreadSettings"), "ThreadSettings"),
  },
];

/** What can be opened beside the chat. */
export function tabsOf(place: "room" | "thread", mayWork: boolean) {
  return tabs.filter(({ only = place, needsWork }) => only === place && (mayWork || !needsWork));
}
