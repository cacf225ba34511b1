import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { FolderKanban, Plus } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { Sheet } from "../shell/Sheet";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { facts, plural } from "../ui/format";
import { Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { ProjectDialog } from "./ProjectDialogs";
import { projectsQuery } from "./queries";

export function ProjectsPage() {
  const me = useMe();
  const projects = useQuery({ ...projectsQuery, staleTime: 0 });
  const [adding, setAdding] = useState(false);
  const empty = (
    <Empty icon={FolderKanban} title="No projects yet">
      Make one for work that takes more than one conversation.
    </Empty>
  );
  return (
    <Sheet roomy title="Projects">
      <Section
        title="Your projects"
        lead="Each has a folder in your box, with its own instructions, memory and conversations. Nobody else sees them."
        action={
          atLeast(me, "member") && (
            <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
              New project
            </Button>
          )
        }
      >
        <Loaded query={projects}>
          {(all) => (
            <Rows empty={empty}>
              {all.map(({ id, name, agent, folder, conversations }) => (
                <li key={id} aria-label={name}>
                  <Link
                    to="/projects/$project"
                    params={{ project: id }}
                    className="flex items-center gap-3 px-4 py-3 wrap-anywhere hover:bg-wash"
                  >
                    <FolderKanban className="text-muted" />
                    <span className="min-w-0">
                      <span className="block text-sm font-medium">{name}</span>
                      <span className="text-[0.8125rem]/normal text-muted">
                        {facts(agent, `~/${folder}`, plural(conversations, "conversation"))}
                      </span>
                    </span>
                  </Link>
                </li>
              ))}
            </Rows>
          )}
        </Loaded>
      </Section>
      {adding && <ProjectDialog onClose={() => setAdding(false)} />}
    </Sheet>
  );
}
