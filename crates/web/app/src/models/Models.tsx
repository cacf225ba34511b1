import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Cpu } from "lucide-react";

import { api, bodyOf } from "../api/client";
import { modelsQuery } from "../api/queries";
import { InForce } from "../scopes/InForce";
import { Empty } from "../ui/Empty";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Defaults, Rules } from "./Choices";
import { ModelRow } from "./ModelRow";
import { rulesQuery } from "./scopes";

const QUEUE_REFRESH_MS = 2_000;

export function Models() {
  const models = useQuery(modelsQuery);
  const rules = useQuery(rulesQuery);
  const empty = (
    <Empty icon={Cpu} title="No model yet">
      Models come from a{" "}
      <Link to="/settings/$section" params={{ section: "providers" }} className="text-accent underline">
        provider
      </Link>
      .
    </Empty>
  );
  return (
    <Loaded query={rules}>
      {(rules) => (
        <>
          <Section
            title="Models"
            lead="The org’s, the team’s and your own. Of two with one name, the one closest to you is used."
          >
            <Loaded query={models}>
              {(all) => (
                <Rows empty={empty}>
                  {all.map((model) => (
                    <ModelRow key={model.id} model={model} all={all} rules={rules} />
                  ))}
                </Rows>
              )}
            </Loaded>
          </Section>
          <Queues />
          <Defaults models={models.data ?? []} rules={rules} />
          <InForce kind="model" />
          <Rules rules={rules} />
        </>
      )}
    </Loaded>
  );
}

function Queues() {
  const { data } = useQuery({
    queryKey: ["providers", "queues"],
    queryFn: () => bodyOf(api.GET("/api/v1/model-queues")),
    refetchInterval: ({ state }) => (state.data?.items.length ? QUEUE_REFRESH_MS : false),
  });
  if (!data?.items.length) return null;
  return (
    <Section
      title="Queues"
      lead="These providers take only so many calls at once. People go before background work."
    >
      <Rows>
        {data.items.map(({ provider, scope, concurrency, running, waiting }) => (
          <Row
            key={`${scope}/${provider}`}
            title={provider}
            badges={[waiting > 0 && { text: `${waiting} waiting`, tone: "warning" }]}
            detail={`${running} running, of at most ${concurrency}`}
          />
        ))}
      </Rows>
    </Section>
  );
}
