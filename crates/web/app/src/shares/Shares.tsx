import { useQuery } from "@tanstack/react-query";
import { Share2 } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { Checkbox, Options, SelectField, TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { plural } from "../ui/format";
import { Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { type ShareReach, type ShareRules, shareRulesQuery, sharesQuery } from "./queries";
import { ShareRow } from "./ShareRow";

const REACHES: Record<ShareReach, string> = {
  nobody: "Nobody",
  named: "Named people of the org",
  anyone: "Anyone with the link",
};

export function Shares() {
  const me = useMe();
  const [all, setAll] = useState(false);
  const shares = useQuery(sharesQuery(all));
  const rules = useQuery(shareRulesQuery);
  const empty = (
    <Empty icon={Share2} title="Nothing is shared">
      To make a link, press Share above a conversation or the screen.
    </Empty>
  );
  return (
    <>
      <Section
        title="Shares"
        lead="Links by which others read a conversation or watch a screen, until they end or are revoked."
        action={
          atLeast(me, "admin") && (
            <Checkbox
              label="The whole team’s"
              checked={all}
              onChange={({ target }) => setAll(target.checked)}
            />
          )
        }
      >
        <Loaded query={shares}>
          {(data) => (
            <Rows empty={empty}>
              {data.map((share) => (
                <ShareRow key={share.id} share={share} by="subject" withMember={all} />
              ))}
            </Rows>
          )}
        </Loaded>
      </Section>
      <Loaded query={rules}>{(data) => <Rules rules={data} mayChange={atLeast(me, "owner")} />}</Loaded>
    </>
  );
}

function Rules({ rules, mayChange }: { rules: ShareRules; mayChange: boolean }) {
  const [editing, setEditing] = useState(false);

  async function save(entries: Entries) {
    const reach = (name: string) => entries.text(name) as ShareReach;
    const body = {
      conversations: reach("conversations"),
      screens: reach("screens"),
      max_days: entries.number("max_days"),
    };
    await api.PATCH("/api/v1/share-rules", { body });
    await refresh("share-rules", "shares");
  }

  const lines = {
    Conversations: REACHES[rules.conversations],
    Screens: REACHES[rules.screens],
    "At most": plural(rules.max_days, "day"),
  };
  return (
    <Section
      title="What the org allows"
      action={mayChange && <Button onClick={() => setEditing(true)}>Change</Button>}
    >
      <dl className="grid grid-cols-[auto_1fr] gap-x-6 gap-y-2 text-sm">
        {Object.entries(lines).map(([term, value]) => (
          <div key={term} className="contents">
            <dt className="text-muted">{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {editing && (
        <FormDialog
          title="What the org allows"
          description="Links that the new rules do not allow end at once, or are shortened. Looser rules do not bring them back."
          submit="Save"
          onSubmit={save}
          onClose={() => setEditing(false)}
        >
          <SelectField
            label="Conversations may be shared with"
            name="conversations"
            defaultValue={rules.conversations}
          >
            <Options of={REACHES} />
          </SelectField>
          <SelectField label="Screens may be shared with" name="screens" defaultValue={rules.screens}>
            <Options of={REACHES} />
          </SelectField>
          <TextField
            label="Most days that a link lasts"
            name="max_days"
            type="number"
            min={1}
            max={365}
            defaultValue={rules.max_days}
            required
          />
        </FormDialog>
      )}
    </Section>
  );
}
