import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { History } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import type { ConfigOutcome, Generation } from "../api/types";
import { byCursor, PagedRows } from "../records/PagedRows";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { Foreign } from "../ui/Foreign";
import { capitalise, facts, formatMoment } from "../ui/format";
import { Row, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { Segments } from "../ui/Segments";
import { Changes } from "./Changes";
import { Notices, RollbackDialog } from "./RollbackDialog";

const parts = [
  { value: false, label: "The org" },
  { value: true, label: "This team" },
];

export function Generations() {
  const owner = atLeast(useMe(), "owner");
  const [teamOnly, setTeamOnly] = useState(!owner);
  const [outcome, setOutcome] = useState<ConfigOutcome>();
  const generations = useInfiniteQuery({
    queryKey: ["generations", teamOnly],
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(api.GET("/api/v1/generations", { params: { query: { team_only: teamOnly, cursor } } })),
    ...byCursor,
  });
  const newest = generations.data?.pages[0]?.items[0];

  const empty = (
    <Empty icon={History} title="No generations">
      Change an agent, a model or a policy, and it shows here.
    </Empty>
  );
  return (
    <Section
      title="Generations"
      lead={
        <>
          Every change to agents, models, internet rules, policies, connectors and skills. To keep them in
          git, run <code className="whitespace-nowrap">rowhouse config export</code>.
        </>
      }
      action={owner && <Segments label="Part" options={parts} value={teamOnly} onChange={setTeamOnly} />}
    >
      {outcome?.applied && <Note tone="good">Rolled back, as generation {outcome.generation}.</Note>}
      {outcome && <Notices outcome={outcome} />}
      <PagedRows query={generations} empty={empty}>
        {(generation) => (
          <GenerationRow
            key={generation.number}
            generation={generation}
            inForce={generation === newest}
            teamOnly={teamOnly}
            onRolledBack={setOutcome}
          />
        )}
      </PagedRows>
    </Section>
  );
}

interface GenerationProps {
  generation: Generation;
  teamOnly: boolean;
}

const origins: Record<string, string> = { "config.rollback": "Rollback", "config.apply": "From files" };

const byline = ({ author, created_at, note }: Generation) => facts(author, formatMoment(created_at), note);

function GenerationRow({
  generation,
  inForce,
  teamOnly,
  onRolledBack,
}: GenerationProps & { inForce: boolean; onRolledBack: (outcome: ConfigOutcome) => void }) {
  const { number, action, summary, change_count } = generation;
  const [dialog, setDialog] = useState<"changes" | "rollback">();
  const close = () => setDialog(undefined);
  const [more, origin] = [change_count - summary.length, origins[action]];
  const detail = (
    <>
      <p className="text-ink">
        <Foreign text={capitalise(summary.join(", ")) + (more > 0 ? `, and ${more} more` : "")} />
        {change_count === 0 && "Changed a team that has since been deleted"}
      </p>
      <Foreign text={byline(generation)} />
    </>
  );
  return (
    <Row
      title={`Generation ${number}`}
      badges={[inForce && "In force", origin !== undefined && { text: origin, tone: "plain" }]}
      detail={detail}
    >
      <div className="flex shrink-0 gap-1.5 max-sm:flex-col">
        {!inForce && <Button onClick={() => setDialog("rollback")}>Roll back</Button>}
        {change_count > 0 && <Button onClick={() => setDialog("changes")}>Changes</Button>}
      </div>
      {dialog === "changes" && <ChangesDialog generation={generation} teamOnly={teamOnly} onClose={close} />}
      {dialog === "rollback" && (
        <RollbackDialog generation={number} teamOnly={teamOnly} onDone={onRolledBack} onClose={close} />
      )}
    </Row>
  );
}

function ChangesDialog({ generation, teamOnly, onClose }: GenerationProps & { onClose: () => void }) {
  const params = { path: { generation: generation.number }, query: { team_only: teamOnly } };
  const diff = useQuery({
    queryKey: ["generation", params],
    queryFn: () => bodyOf(api.GET("/api/v1/generations/{generation}", { params })),
  });
  return (
    <Dialog
      wide="page"
      title={`Generation ${generation.number}`}
      description={<Foreign text={byline(generation)} />}
      onClose={onClose}
    >
      <Loaded query={diff}>{({ changes }) => <Changes changes={changes} />}</Loaded>
    </Dialog>
  );
}
