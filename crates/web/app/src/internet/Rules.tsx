import { useQuery } from "@tanstack/react-query";
import { ListChecks, Plus } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { rulesQuery } from "../api/queries";
import type { EgressRule } from "../api/types";
import { lifeLeft, placeName } from "../scopes/scopes";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { facts } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { RuleDialog } from "./RuleDialog";

export function Rules() {
  const rules = useQuery(rulesQuery);
  const [adding, setAdding] = useState(false);

  const empty = (
    <Empty icon={ListChecks} title="No rules yet">
      Add one to allow or block a site. Answering a request with “Always” makes one too.
    </Empty>
  );
  return (
    <Section
      title="Rules"
      lead="Sites that are allowed or blocked in every mode. A block always wins."
      action={
        <Button icon={Plus} onClick={() => setAdding(true)}>
          New rule
        </Button>
      }
    >
      <Loaded query={rules}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((rule) => (
              <RuleRow key={rule.id} rule={rule} />
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && <RuleDialog onClose={() => setAdding(false)} />}
    </Section>
  );
}

function RuleRow({ rule }: { rule: EgressRule }) {
  async function remove() {
    await api.DELETE("/api/v1/egress/rules/{rule}", { params: { path: { rule: rule.id } } });
    await refresh("egress");
  }

  const title = rule.host === "*" ? "Any public host" : rule.host;
  return (
    <Row
      title={title}
      badges={[
        rule.effect === "allow" ? "Allowed" : { text: "Blocked", tone: "danger" },
        rule.void && { text: "Overruled", tone: "warning" },
      ]}
      detail={facts(
        `For ${placeName(rule)}`,
        [rule.methods.join(", "), rule.path].filter(Boolean).join(" "),
        lifeLeft(rule),
        rule.void && "a wider setting keeps it from counting",
      )}
    >
      {rule.editable && (
        <RemoveButton
          subject={`the rule for ${title}`}
          consequence="The other rules and the mode then decide, from the next request on."
          onRemove={remove}
        />
      )}
    </Row>
  );
}
