import { useState } from "react";

import { Checkbox, FieldGroup, SelectField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { plural } from "../ui/format";
import type { TokenScope } from "./queries";
import { DAY_S, scopeSummaries } from "./terms";

const NARROW = ["read", "chat", "box"] as const;
const DAYS = [1, 7, 30, 90, 365];
const USUAL_DAYS = 90;

/** What a new token may be used for, and for how long. */
export function TermsFields() {
  const [isAll, setIsAll] = useState(true);
  return (
    <>
      <FieldGroup label="Scopes">
        <Checkbox
          label={scopeSummaries.all}
          name="scope"
          value="all"
          checked={isAll}
          onChange={() => setIsAll(!isAll)}
        />
        <fieldset disabled={isAll} className="disabled:opacity-50">
          {NARROW.map((scope) => (
            <Checkbox key={scope} label={scopeSummaries[scope]} name="scope" value={scope} />
          ))}
        </fieldset>
      </FieldGroup>
      <SelectField label="Expires" name="lifetime" defaultValue={USUAL_DAYS * DAY_S}>
        {DAYS.map((days) => (
          <option key={days} value={days * DAY_S}>
            In {plural(days, "day")}
          </option>
        ))}
        <option value="">Never</option>
      </SelectField>
    </>
  );
}

export function termsOf(entries: Entries) {
  return { scopes: entries.list("scope") as TokenScope[], expires_in_s: entries.number("lifetime") };
}
