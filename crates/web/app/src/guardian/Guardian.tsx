import { useMutation, useQuery } from "@tanstack/react-query";
import { ShieldCheck } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api, bodyOf } from "../api/client";
import { modelsQuery } from "../api/queries";
import type { Mark } from "../api/types";
import { holderName } from "../console/holders";
import { ModelOptions } from "../models/ModelOptions";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { SelectField } from "../ui/Field";
import { Foreign } from "../ui/Foreign";
import { formatAgo } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Exemptions } from "./Exemptions";
import { sourceList } from "./sources";

export function Guardian() {
  return (
    <>
      <Marks />
      <Exemptions />
      <Reviewer />
    </>
  );
}

function Marks() {
  const marks = useQuery({
    queryKey: ["guardian", "marks"],
    queryFn: () => allOf((query) => api.GET("/api/v1/guardian/marks", { params: { query } })),
  });
  const empty = (
    <Empty icon={ShieldCheck} title="No box is marked">
      A box is marked when it reads from the web, a connector or a webhook.
    </Empty>
  );
  return (
    <Section
      title="Guardian"
      lead="Text from strangers can steer an agent. So once a box has read any, you are asked before it writes with a secret or a connector. That lowers the risk and does not end it: a box can still send data to any host that it may reach."
    >
      <Loaded query={marks}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((mark) => (
              <MarkRow key={mark.id} mark={mark} />
            ))}
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}

function boxName({ kind, member, agent }: Mark) {
  return {
    home: `Your box with ${agent}`,
    scratch: `A workshop box with ${agent}`,
    rooms: `The agents of ${holderName(member)}`,
    workbench: `The workbench of ${holderName(member)}`,
  }[kind];
}

function MarkRow({ mark }: { mark: Mark }) {
  const [asking, setAsking] = useState(false);
  async function clear() {
    await api.DELETE("/api/v1/guardian/marks/{box}", { params: { path: { box: mark.id } } });
    await refresh("guardian", "approvals");
  }
  return (
    <Row
      title={boxName(mark)}
      badges={[{ text: "Marked", tone: "warning" }]}
      detail={
        <Foreign
          text={`Has read ${sourceList(mark.read)}. The newest was added ${formatAgo(mark.read_at)}.`}
        />
      }
    >
      <Button onClick={() => setAsking(true)}>Clear</Button>
      {asking && (
        <Confirm
          title="Clear the mark?"
          description="The box can then write without asking, until it reads again. What it has read stays in its files and conversations. Its open connections are cut, and what is held is denied."
          action="Clear the mark"
          onConfirm={clear}
          onClose={() => setAsking(false)}
        />
      )}
    </Row>
  );
}

function Reviewer() {
  const { data: models = [] } = useQuery(modelsQuery);
  const reviewer = useQuery({
    queryKey: ["guardian", "reviewer"],
    queryFn: () => bodyOf(api.GET("/api/v1/guardian/reviewer")),
  });
  const choosing = useMutation({
    mutationFn: (model: string | null) => api.PUT("/api/v1/guardian/reviewer", { body: { model } }),
    onSuccess: () => refresh("guardian"),
  });
  return (
    <Section
      title="A second opinion"
      lead="A model with no tools can compare each held request with your latest messages. Its opinion shows on the card and decides nothing. Its calls count to your budget."
    >
      <SelectField
        label="Reviewer"
        value={(choosing.isPending ? choosing.variables : reviewer.data?.model) ?? ""}
        onChange={({ target }) => choosing.mutate(target.value || null)}
      >
        <option value="">Only when I ask</option>
        <ModelOptions models={models} />
      </SelectField>
      <FailureNote error={choosing.error ?? reviewer.error} />
    </Section>
  );
}
