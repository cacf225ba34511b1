import { Link } from "@tanstack/react-router";
import { History } from "lucide-react";

import { buttonStyle } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Row, Rows } from "../ui/layout";
import type { Run } from "./queries";
import { formatInZone, runBadges } from "./words";

export function RunRows({ runs, zone }: { runs: Run[]; zone: string }) {
  const empty = (
    <Empty icon={History} title="No runs yet">
      Each is listed here, with what it did.
    </Empty>
  );
  return (
    <Rows empty={empty}>
      {runs.map(({ id, due_at, state, late, cause, remedy, conversation, workflow }) => (
        <Row
          key={id}
          title={formatInZone(due_at, zone)}
          badges={[runBadges[state], late && { text: "Late", tone: "warning" }]}
          detail={[cause, remedy].join(" ")}
        >
          {workflow && (
            <Link to="/workshop/runs/$run" params={{ run: id }} className={buttonStyle("plain")}>
              Open
            </Link>
          )}
          {conversation && (
            <Link to="/c/$conversation" params={{ conversation }} className={buttonStyle("plain")}>
              Open
            </Link>
          )}
        </Row>
      ))}
    </Rows>
  );
}
