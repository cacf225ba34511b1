import { Link } from "@tanstack/react-router";
import { FolderKanban } from "lucide-react";

import type { Project } from "./queries";

/** Above a conversation, the project that it is in. */
export function ProjectLink({ project: { id, name } }: { project: Project }) {
  return (
    <Link
      to="/projects/$project"
      params={{ project: id }}
      aria-label={`Project ${name}`}
      className="flex h-8 max-w-[30%] shrink-0 items-center gap-1.5 rounded-lg px-2 text-sm text-muted hover:bg-wash hover:text-ink"
    >
      <FolderKanban />
      <span className="truncate max-sm:hidden">{name}</span>
    </Link>
  );
}
