import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";

import { useMe } from "../account/session";
import { switchTeam } from "../api/team";
import { useStill } from "../approvals/useStill";
import { Button, buttonStyle } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { actOn, type Item, type ItemAction } from "./queries";
import { chosenTime, TimeField } from "./TimeField";

export function runPage({ workflow_run }: Item) {
  return workflow_run && `/workshop/runs/${workflow_run}`;
}

function useAction(item: Item) {
  const acting = useMutation({ mutationFn: (action: ItemAction) => actOn(item, action) });
  return {
    error: acting.error,
    isBusy: (action: string) => acting.isPending && acting.variables.action === action,
    act: (action: "done" | "approve" | "refuse") => acting.isPending || acting.mutate({ action }),
  };
}

export function Answers({ item }: { item: Item }) {
  const { watched, still, isStill } = useStill();
  const { error, isBusy, act } = useAction(item);
  const answer = (action: "approve" | "refuse") => ({
    busy: isBusy(action),
    "aria-disabled": !still,
    onClick: () => isStill() && act(action),
  });
  return (
    <>
      <div ref={watched} className="flex flex-wrap gap-2">
        {!item.is_cut && (
          <Button tone="primary" {...answer("approve")}>
            {item.workflow_run ? "Approve" : "Allow once"}
          </Button>
        )}
        <Button {...answer("refuse")}>{item.workflow_run ? "Refuse" : "Deny"}</Button>
        <TeamLink team={item.team} to={runPage(item) ?? "/approvals"}>
          {item.is_cut ? "Read it whole" : item.workflow_run ? "Open the run" : "More choices"}
        </TeamLink>
      </div>
      <FailureNote error={error} />
    </>
  );
}

export function Handling({ item, children }: { item: Item; children: ReactNode }) {
  const { error, isBusy, act } = useAction(item);
  const [snoozing, setSnoozing] = useState(false);
  const snooze = item.state === "waiting" ? "Change time" : "Snooze";
  return (
    <>
      <div className="flex flex-wrap gap-2">
        <Button busy={isBusy("done")} onClick={() => act("done")}>
          Done
        </Button>
        <Button tone="quiet" onClick={() => setSnoozing(true)}>
          {snooze}
        </Button>
        {children}
      </div>
      <FailureNote error={error} />
      {snoozing && (
        <FormDialog
          title={snooze}
          submit={snooze}
          onSubmit={(entries) => actOn(item, { action: "snooze", until: chosenTime(entries) })}
          onClose={() => setSnoozing(false)}
        >
          <TimeField label="Bring it back" />
        </FormDialog>
      )}
    </>
  );
}

/** To a page of the item's team, which need not be this tab's. */
export function TeamLink({ team, to, children }: { team: string; to: string; children: ReactNode }) {
  return useMe().team === team ? (
    <Link to={to} className={buttonStyle("quiet")}>
      {children}
    </Link>
  ) : (
    <Button tone="quiet" onClick={() => switchTeam(team, to)}>
      {children}
    </Button>
  );
}
