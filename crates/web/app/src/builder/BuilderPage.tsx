import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { Hammer } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import { agentsQuery } from "../api/queries";
import type { Typed } from "../secrets/Hold";
import { buttonStyle } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { SelectField } from "../ui/Field";
import { facts, formatAgo } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { badgeOf } from "./Progress";
import { commissionsQuery } from "./queries";
import { WordsForm } from "./WordsForm";

const TITLE_CHARS = 140;

export function BuilderPage() {
  const commissions = useQuery(commissionsQuery());
  const empty = (
    <Empty icon={Hammer} title="Nothing built yet">
      Say what you want above, or tell your agent in any conversation.
    </Empty>
  );
  return (
    <Section
      title="Builder"
      lead="Say what you want. The Builder writes cases, then a workflow, skill or agent that passes them. Nothing runs until you have seen its rights and approved."
    >
      {atLeast(useMe(), "member") && <NewCommission />}
      <Loaded query={commissions}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((commission) => {
              const { id, request, agent, changed_at } = commission;
              const title = request.length > TITLE_CHARS ? `${request.slice(0, TITLE_CHARS)}…` : request;
              return (
                <Row
                  key={id}
                  title={title}
                  badges={[badgeOf(commission)]}
                  detail={facts(agent, formatAgo(changed_at))}
                >
                  <Link to="/workshop/builder/$id" params={{ id }} className={buttonStyle("plain")}>
                    Open
                  </Link>
                </Row>
              );
            })}
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}

function NewCommission() {
  const navigate = useNavigate();
  const { data: agents = [] } = useQuery(agentsQuery);
  const [agent, setAgent] = useState<string>();
  async function start(typed: Typed) {
    const { id } = await bodyOf(api.POST("/api/v1/commissions", { body: { ...typed, agent } }));
    await navigate({ to: "/workshop/builder/$id", params: { id } });
  }
  return (
    <>
      {agents.length > 1 && (
        <SelectField
          label="With the model and connectors of"
          onChange={(event) => setAgent(event.target.value)}
        >
          {agents.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </SelectField>
      )}
      <WordsForm
        label="What should it build?"
        placeholder="Every Monday, summarise the new issues in our tracker and send them to me."
        submit="Start"
        onSend={start}
      />
    </>
  );
}
