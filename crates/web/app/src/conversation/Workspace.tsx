import { useQuery } from "@tanstack/react-query";
import { useParams, useSearch } from "@tanstack/react-router";
import { clsx } from "clsx";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { Failure } from "../api/failure";
import { agentsQuery } from "../api/queries";
import { CurrentApprovals } from "../approvals/CurrentApprovals";
import { useAttend } from "../approvals/pending";
import { BoxPanel, type BoxView, BoxViewButtons } from "../box/BoxPanel";
import { load, save } from "../browser/storage";
import { ProjectLink } from "../projects/ProjectLink";
import { projectsQuery } from "../projects/queries";
import { ShareButton } from "../shares/ShareButton";
import { MissingPage } from "../shell/DeadEnds";
import { TopBar } from "../shell/TopBar";
import { Loaded } from "../ui/Loaded";
import { ConversationMenu } from "./ConversationMenu";
import { ConversationView } from "./ConversationView";
import { NewConversation } from "./NewConversation";
import { conversationQuery, titleOf } from "./queries";

/** A conversation, new or old, and beside it the box of its agent. */
export function Workspace() {
  const me = useMe();
  const { conversation: id } = useParams({ strict: false });
  const conversation = useQuery({ ...conversationQuery(id ?? ""), enabled: Boolean(id) });
  const agents = useQuery(agentsQuery);
  const [choice, setChoice] = useState(() => load("agent"));
  const [view, setView] = useState<BoxView>();

  const { project: startIn } = useSearch({ strict: false });
  const projectId = id ? conversation.data?.project : startIn;
  const projects = useQuery({ ...projectsQuery, enabled: Boolean(projectId) });
  const project = projects.data?.find((project) => project.id === projectId);

  const chosen = agents.data?.find(({ name }) => name === (project?.agent ?? choice)) ?? agents.data?.[0];
  const missing = conversation.error && Failure.from(conversation.error).status === 404;
  const box = useLastKnown(id ? conversation.data?.agent : chosen?.name);
  const hasBox = box !== undefined && atLeast(me, "member") && !conversation.data?.scratch;
  const title = id ? (conversation.data ? titleOf(conversation.data) : "Conversation") : "New conversation";

  useAttend(hasBox ? box : undefined);
  // An open terminal shows the cards, as that is where its user is looking.
  const approvals = hasBox && view !== "terminal" && <CurrentApprovals agent={box} />;

  function choose(name: string) {
    setChoice(name);
    save("agent", name);
  }

  function content() {
    if (missing) return <MissingPage />;
    if (id)
      return (
        <Loaded query={conversation}>
          {(data) => (
            <ConversationView
              key={id}
              conversation={data}
              directory={project?.folder}
              approvals={approvals}
            />
          )}
        </Loaded>
      );
    if (startIn && !project) return <Loaded query={projects}>{() => <MissingPage />}</Loaded>;
    return (
      <Loaded query={agents}>
        {(all) => (
          <NewConversation
            agents={all}
            agent={chosen}
            project={project}
            onChoose={choose}
            approvals={approvals}
          />
        )}
      </Loaded>
    );
  }

  return (
    <>
      <div className={clsx("flex min-w-0 grow basis-0 flex-col", hasBox && view && "max-lg:hidden")}>
        <TopBar title={title} detail={conversation.data?.agent}>
          {project && <ProjectLink project={project} />}
          {hasBox && id && !missing && <ShareButton subject={{ conversation: id }} />}
          {hasBox && <BoxViewButtons view={view} onChange={setView} />}
          {hasBox && conversation.data && <ConversationMenu conversation={conversation.data.id} />}
        </TopBar>
        {content()}
      </div>
      {hasBox && <BoxPanel key={box} agent={box} view={view} onChange={setView} />}
    </>
  );
}

/** Bridges the moment in which the next conversation loads, so that an open terminal is not lost to it. */
function useLastKnown<T>(value: T | undefined) {
  const [known, setKnown] = useState(value);
  if (value !== undefined && value !== known) setKnown(value);
  return value ?? known;
}
