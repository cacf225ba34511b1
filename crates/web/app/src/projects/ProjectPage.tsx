import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Link, useParams } from "@tanstack/react-router";
import { MessagesSquare, Pencil, SquarePen, Trash2 } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import { titleOf } from "../conversation/queries";
import { AddButton, MemoryList } from "../memory/MemoryList";
import { byCursor, PagedRows } from "../records/PagedRows";
import { MissingPage } from "../shell/DeadEnds";
import { Sheet } from "../shell/Sheet";
import { buttonStyle } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { formatAgo } from "../ui/format";
import { Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { DeleteProjectDialog, ProjectDialog } from "./ProjectDialogs";
import { type Project, projectsQuery } from "./queries";

export function ProjectPage() {
  const { project: id } = useParams({ strict: false });
  const projects = useQuery({ ...projectsQuery, staleTime: 0 });
  const project = projects.data?.find((project) => project.id === id);
  return (
    <Sheet roomy title={project?.name ?? "Project"}>
      <Loaded query={projects}>
        {() =>
          project ? (
            <>
              <Summary project={project} />
              <Conversations project={project.id} />
              <Section
                title="Memory"
                lead="What your agent saves here, it recalls only in this project."
                action={<AddButton place={project.id} />}
              >
                <MemoryList place={project.id} />
              </Section>
            </>
          ) : (
            <MissingPage />
          )
        }
      </Loaded>
    </Sheet>
  );
}

function Summary({ project }: { project: Project }) {
  const mayWork = atLeast(useMe(), "member");
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const close = () => setDialog(undefined);
  return (
    <Section
      title={project.name}
      lead={<span className="wrap-anywhere">{`~/${project.folder}, in your box with ${project.agent}`}</span>}
      action={
        <div className="flex items-center gap-1">
          {mayWork && (
            <Link to="/" search={{ project: project.id }} className={buttonStyle("primary")}>
              <SquarePen />
              Start a conversation
            </Link>
          )}
          <Menu
            label={`Actions for ${project.name}`}
            actions={[
              mayWork && { label: "Edit", icon: Pencil, run: () => setDialog("edit") },
              { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
            ]}
          />
        </div>
      }
    >
      <p className="rounded-xl bg-wash px-4 py-3 text-sm/relaxed wrap-anywhere">
        <span className="line-clamp-6 whitespace-pre-wrap">
          {project.instructions ||
            "No instructions yet. Edit the project to tell your agent how to work here."}
        </span>
      </p>
      {dialog === "edit" && <ProjectDialog project={project} onClose={close} />}
      {dialog === "delete" && <DeleteProjectDialog project={project} onClose={close} />}
    </Section>
  );
}

function Conversations({ project }: { project: string }) {
  const conversations = useInfiniteQuery({
    ...byCursor,
    queryKey: ["conversations", "in project", project],
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(api.GET("/api/v1/conversations", { params: { query: { project, cursor } } })),
  });
  const empty = (
    <Empty icon={MessagesSquare} title="No conversations yet">
      Start one, or move one here from its menu in the sidebar.
    </Empty>
  );
  return (
    <Section title="Conversations">
      <PagedRows query={conversations} empty={empty}>
        {(conversation) => (
          <li key={conversation.id}>
            <Link
              to="/c/$conversation"
              params={{ conversation: conversation.id }}
              className="flex items-baseline gap-3 px-4 py-3 text-sm hover:bg-wash"
            >
              <span className="grow truncate">{titleOf(conversation)}</span>
              <span className="shrink-0 text-xs text-muted">{formatAgo(conversation.updated_at)}</span>
            </Link>
          </li>
        )}
      </PagedRows>
    </Section>
  );
}
