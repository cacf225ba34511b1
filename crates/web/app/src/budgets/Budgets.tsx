import { useQuery } from "@tanstack/react-query";
import { Pencil, Plus, Trash2, Wallet } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import { budgetsQuery } from "../api/queries";
import type { Budget } from "../api/types";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { ChangeCapDialog, NewCapDialog } from "./CapDialogs";
import { CapRow } from "./CapRow";
import { capName } from "./caps";
import { Prices } from "./Prices";

export function Budgets() {
  const budgets = useQuery({ ...budgetsQuery(atLeast(useMe(), "admin")), staleTime: 0 });
  const [adding, setAdding] = useState(false);

  const empty = (
    <Empty icon={Wallet} title="Nothing is capped">
      Add a cap, so that an agent that runs away cannot run up a bill.
    </Empty>
  );
  return (
    <>
      <Section
        title="Budgets"
        lead="Model calls stop when any cap is used up, with a warning at 80%. Days and months are in UTC."
        action={
          <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
            New cap
          </Button>
        }
      >
        <Loaded query={budgets}>
          {(all) => (
            <Rows empty={empty}>
              {all.map((budget) => (
                <CapRow key={budget.id} budget={budget}>
                  {budget.editable && <CapActions budget={budget} />}
                </CapRow>
              ))}
            </Rows>
          )}
        </Loaded>
        {adding && <NewCapDialog onClose={() => setAdding(false)} />}
      </Section>
      <Prices needed={budgets.data?.some(({ unit }) => unit === "usd") ?? false} />
    </>
  );
}

function CapActions({ budget }: { budget: Budget }) {
  const name = capName(budget, useMe().name);
  const [dialog, setDialog] = useState<"change" | "remove">();
  const close = () => setDialog(undefined);

  async function remove() {
    await api.DELETE("/api/v1/budgets/{budget}", { params: { path: { budget: budget.id } } });
    await refresh("budgets");
  }

  return (
    <>
      <Menu
        label={`Actions for ${name}`}
        actions={[
          { label: "Change", icon: Pencil, run: () => setDialog("change") },
          { label: "Remove", icon: Trash2, destroys: true, run: () => setDialog("remove") },
        ]}
      />
      {dialog === "change" && <ChangeCapDialog budget={budget} onClose={close} />}
      {dialog === "remove" && (
        <Confirm
          title="Remove this cap?"
          description={`${name} then no longer stops any call.`}
          action="Remove"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </>
  );
}
