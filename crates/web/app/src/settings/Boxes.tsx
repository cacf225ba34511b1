import { useQuery } from "@tanstack/react-query";
import { Box } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { allOf, api } from "../api/client";
import type { BoxInfo } from "../api/types";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { formatAgo, formatBytes } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Row, Rows, Section } from "./layout";

const POLL_MS = 5_000;

export function Boxes() {
  const all = atLeast(useMe(), "admin");
  const boxes = useQuery({
    queryKey: ["boxes", all],
    queryFn: () => allOf((page) => api.GET("/api/v1/boxes", { params: { query: { ...page, all } } })),
    staleTime: 0,
    refetchInterval: POLL_MS,
  });

  const empty = (
    <Empty icon={Box} title="No boxes yet">
      One starts when you send a message, or open the files or the terminal.
    </Empty>
  );
  return (
    <Section
      title="Boxes"
      lead={`${all ? "The team’s" : "Your"} machines. A box starts when it is needed, and keeps its files when it stops.`}
    >
      <Loaded query={boxes}>
        {(items) => (
          <Rows empty={empty}>
            {items.map((box) => (
              <BoxRow key={box.id} box={box} />
            ))}
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}

function BoxRow({ box }: { box: BoxInfo }) {
  const [stopping, setStopping] = useState(false);
  const running = box.state === "running";

  async function stop() {
    await api.POST("/api/v1/boxes/{box}/stop", { params: { path: { box: box.id } } });
    await refresh("boxes");
  }

  const facts = [
    box.busy ? "In use" : "Idle",
    box.started_at && `started ${formatAgo(box.started_at)}`,
    box.memory_bytes && `${formatBytes(box.memory_bytes)} of memory`,
  ];
  return (
    <Row
      title={`${box.member} with ${box.agent}`}
      badges={[running && "Running"]}
      detail={running ? facts.filter(Boolean).join(" · ") : "Stopped"}
    >
      {running && <Button onClick={() => setStopping(true)}>Stop</Button>}
      {stopping && (
        <Confirm
          title="Stop this box?"
          description="All that runs in it ends, a turn or a terminal too. Its files stay."
          action="Stop"
          onConfirm={stop}
          onClose={() => setStopping(false)}
        />
      )}
    </Row>
  );
}
