import { Eraser, History, Moon, RotateCw, Undo2 } from "lucide-react";
import { useState } from "react";

import { useMe } from "../account/session";
import type { BoxInfo } from "../api/types";
import { Checkpoints } from "../checkpoints/Checkpoints";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { capitalise } from "../ui/format";
import { Row } from "../ui/layout";
import { Menu } from "../ui/Menu";
import { type Ask, nameOf } from "./BoxActionDialog";
import { describeUse, diskBadge } from "./boxUse";
import { holderName } from "./holders";

function titleOf({ kind, member, agent }: BoxInfo) {
  if (kind === "own") return `${member} with ${agent}`;
  if (kind === "shared") return `${capitalise(holderName(member))} with ${agent}`;
  return `${kind === "rooms" ? "Files" : "Workbench"} of ${holderName(member)}`;
}

interface BoxRowProps {
  box: BoxInfo;
  ask: Ask;
  isTicked: boolean;
  onTick?: (on: boolean) => void;
}

export function BoxRow({ box, ask, isTicked, onTick }: BoxRowProps) {
  const name = titleOf(box);
  const mayWorkThere = useMe().name === box.member || box.kind !== "own";
  const [showsCheckpoints, setShowsCheckpoints] = useState(false);
  // It never runs, and its files go only with their rooms.
  if (box.kind === "rooms") return <Row title={name} badges={[diskBadge(box)]} detail={describeUse(box)} />;
  const running = box.state === "running";
  const stopped = box.state === "stopped";
  const tick = onTick && (
    <input
      type="checkbox"
      aria-label={`Select ${name}`}
      className="mr-1 size-4 shrink-0"
      checked={isTicked}
      onChange={({ target }) => onTick(target.checked)}
    />
  );
  return (
    <Row title={name} badges={[running && "Running", diskBadge(box)]} detail={describeUse(box)} before={tick}>
      {!stopped && <Button onClick={() => ask("stop", [box])}>Stop</Button>}
      <Menu
        label={`Actions for ${name}`}
        actions={[
          running && { label: "Hibernate", icon: Moon, run: () => ask("hibernate", [box]) },
          !stopped && { label: "Restart", icon: RotateCw, run: () => ask("restart", [box]) },
          mayWorkThere && { label: "Checkpoints", icon: History, run: () => setShowsCheckpoints(true) },
          box.has_overlay && {
            label: "Reset system",
            icon: Undo2,
            destroys: true,
            run: () => ask("reset_system", [box]),
          },
          { label: "Reset", icon: Eraser, destroys: true, run: () => ask("reset", [box]) },
        ]}
      />
      {showsCheckpoints && (
        <Dialog wide title={`Checkpoints of ${nameOf([box])}`} onClose={() => setShowsCheckpoints(false)}>
          <Checkpoints which={{ box_id: box.id }} />
        </Dialog>
      )}
    </Row>
  );
}
