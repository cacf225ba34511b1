import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { Budget } from "../api/types";
import { MemberField } from "../orgs/MemberField";
import { FormDialog } from "../ui/Dialog";
import { SelectField, TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { capName } from "./caps";

type Holder = Pick<Budget, "scope" | "member">;
type Cap = Holder & Pick<Budget, "period" | "unit">;

async function save({ scope, member, period, unit }: Cap, entries: Entries) {
  await api.PUT("/api/v1/budgets", {
    body: { scope, member, period, unit, limit: entries.number("limit") ?? 0 },
  });
  await refresh("budgets");
}

const ONE_MEMBER = "One member";

/** Whom the caller may cap, by the words that offer them. */
function useHolders(): Map<string, Holder> {
  const me = useMe();
  if (!atLeast(me, "admin")) return new Map([["You", { scope: "member", member: me.name }]]);

  const holders = new Map<string, Holder>();
  holders.set("Each member", { scope: "member", member: null });
  holders.set("The team, in all", { scope: "team", member: null });
  if (atLeast(me, "owner")) holders.set("The org, in all", { scope: "org", member: null });
  holders.set(ONE_MEMBER, { scope: "member", member: null });
  return holders;
}

export function NewCapDialog({ onClose }: { onClose: () => void }) {
  const holders = useHolders();
  const [unit, setUnit] = useState<Budget["unit"]>("usd");
  const [isForOne, setForOne] = useState(false);

  async function add(entries: Entries) {
    const holder = holders.get(entries.text("holder"));
    const period = entries.text("period") as Budget["period"];
    if (holder)
      await save({ ...holder, ...(isForOne && { member: entries.text("member") }), unit, period }, entries);
  }

  return (
    <FormDialog title="New cap" submit="Add cap" onSubmit={add} onClose={onClose}>
      <SelectField
        label="Applies to"
        name="holder"
        onChange={({ target }) => setForOne(target.value === ONE_MEMBER)}
      >
        {[...holders.keys()].map((label) => (
          <option key={label}>{label}</option>
        ))}
      </SelectField>
      {isForOne && <MemberField label="Member" name="member" required />}
      <div className="grid grid-cols-2 gap-4">
        <SelectField label="Period" name="period" defaultValue="month">
          <option value="day">A day</option>
          <option value="month">A month</option>
        </SelectField>
        <SelectField
          label="Counted in"
          value={unit}
          onChange={({ target }) => setUnit(target.value as Budget["unit"])}
        >
          <option value="usd">US dollars</option>
          <option value="tokens">Tokens</option>
        </SelectField>
      </div>
      <LimitField unit={unit} />
    </FormDialog>
  );
}

export function ChangeCapDialog({ budget, onClose }: { budget: Budget; onClose: () => void }) {
  return (
    <FormDialog
      title={capName(budget, useMe().name)}
      submit="Save"
      onSubmit={(entries) => save(budget, entries)}
      onClose={onClose}
    >
      <LimitField unit={budget.unit} initial={budget.limit} />
    </FormDialog>
  );
}

function LimitField({ unit, initial }: { unit: Budget["unit"]; initial?: number }) {
  const money = unit === "usd";
  return (
    <TextField
      label="Limit"
      name="limit"
      type="number"
      min={0}
      step={money ? "any" : 1}
      defaultValue={initial}
      hint={
        money
          ? "In US dollars. Under it, a model that has no price is refused."
          : "Input and output tokens together."
      }
      required
    />
  );
}
