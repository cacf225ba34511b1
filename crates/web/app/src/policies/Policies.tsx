import { useQuery } from "@tanstack/react-query";
import { Plus, Scale } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api } from "../api/client";
import type { Policy, PolicyEffect } from "../api/types";
import { InForce } from "../scopes/InForce";
import { lifeLeft, placeName } from "../scopes/scopes";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { facts } from "../ui/format";
import { type Badge, RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { PolicyDialog } from "./PolicyDialog";
import { kinds, subjectName } from "./subjects";

export function Policies() {
  return (
    <>
      <PolicyList />
      <InForce kind="policy" />
    </>
  );
}

function PolicyList() {
  const policies = useQuery({
    queryKey: ["policies"],
    queryFn: () => allOf((query) => api.GET("/api/v1/policies", { params: { query } })),
  });
  const [adding, setAdding] = useState(false);

  const empty = (
    <Empty icon={Scale} title="No policies yet">
      Tools, connectors and secrets are used without a question. Add a policy to be asked first, or to deny
      one.
    </Empty>
  );
  return (
    <Section
      title="Policies"
      lead="Whether an agent may use a tool, a connector or a secret, or must ask. The narrowest policy holds, unless a wider one is locked."
      action={
        <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
          New policy
        </Button>
      }
    >
      <Loaded query={policies}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((policy) => (
              <PolicyRow key={policy.id} policy={policy} />
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && <PolicyDialog onClose={() => setAdding(false)} />}
    </Section>
  );
}

const badges: Record<PolicyEffect, Badge> = {
  allow: "Allowed",
  ask: { text: "Asks first", tone: "plain" },
  deny: { text: "Denied", tone: "danger" },
};

function PolicyRow({ policy }: { policy: Policy }) {
  async function remove() {
    await api.DELETE("/api/v1/policies/{policy}", { params: { path: { policy: policy.id } } });
    await refresh("policies", "secrets");
  }

  const title = subjectName(policy);
  return (
    <Row
      title={title}
      badges={[
        badges[policy.effect],
        policy.locked && { text: "Locked", tone: "plain" },
        policy.void && { text: "Does not count", tone: "warning" },
      ]}
      detail={facts(kinds[policy.kind].label, `for ${placeName(policy)}`, lifeLeft(policy))}
    >
      {policy.editable && (
        <RemoveButton
          subject={`the policy for ${title}`}
          consequence={`Another policy then decides. If there is none, it is ${policy.kind === "gateway" ? "denied" : "allowed"}.`}
          onRemove={remove}
        />
      )}
    </Row>
  );
}
