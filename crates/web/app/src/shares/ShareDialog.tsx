import { useQuery } from "@tanstack/react-query";
import { Globe, Users } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { MemberField } from "../orgs/MemberField";
import { ShownOnce } from "../settings/ShownOnce";
import { Button } from "../ui/Button";
import { Choices } from "../ui/Choices";
import { Dialog } from "../ui/Dialog";
import { Checkbox, FieldGroup, SelectField } from "../ui/Field";
import { type Entries, Form } from "../ui/Form";
import { plural } from "../ui/format";
import { Rows } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { type Share, type ShareRules, shareRulesQuery } from "./queries";
import type { Subject } from "./ShareButton";
import { ShareRow } from "./ShareRow";

const HOUR = 3_600;
const DAY = 24 * HOUR;

const AUDIENCES = [
  { value: false, label: "Named people", summary: "Members of your org, who sign in.", icon: Users },
  {
    value: true,
    label: "Anyone with the link",
    summary: "They need no account, and can pass it on.",
    icon: Globe,
  },
];

interface ShareDialogProps {
  subject: Subject;
  /** Those that the subject has. */
  shares: Share[];
  onClose: () => void;
}

export function ShareDialog({ subject, shares, onClose }: ShareDialogProps) {
  const rules = useQuery(shareRulesQuery);
  const [url, setUrl] = useState<string>();
  const isScreen = "screen" in subject;
  if (url) {
    const description = "Copy it now and send it to them. It is not shown again.";
    return <ShownOnce title="The link" description={description} label="Link" text={url} onClose={onClose} />;
  }
  return (
    <Dialog
      wide
      title={isScreen ? "Share the screen" : "Share this conversation"}
      description={
        isScreen
          ? "They can watch all that is on it, and cannot touch it. While you have taken over, they see nothing."
          : "They can read its messages and open their files, and cannot write in it."
      }
      onClose={onClose}
    >
      <div className="flex flex-col gap-5">
        {shares.length > 0 && (
          <Rows>
            {shares.map((share) => (
              <ShareRow key={share.id} share={share} by="audience" />
            ))}
          </Rows>
        )}
        <Loaded query={rules}>
          {(data) => <NewShare subject={subject} rules={data} onUrl={setUrl} onClose={onClose} />}
        </Loaded>
      </div>
    </Dialog>
  );
}

interface NewShareProps extends Omit<ShareDialogProps, "shares"> {
  rules: ShareRules;
  onUrl: (url: string) => void;
}

function NewShare({ subject, rules, onUrl, onClose }: NewShareProps) {
  const [anyone, setAnyone] = useState(false);
  const isScreen = "screen" in subject;
  const reach = isScreen ? rules.screens : rules.conversations;
  const days = [...[1, 7, 30].filter((count) => count < rules.max_days), rules.max_days];

  async function add(entries: Entries) {
    const isChecked = (name: string) => entries.list(name).length > 0;
    const body = {
      ...subject,
      ...(anyone ? { anyone } : { people: entries.words("people") }),
      ...(isScreen ? {} : { live: isChecked("live"), with_work: isChecked("with_work") }),
      expires_in_s: entries.number("expires_in_s"),
    };
    const { url } = await bodyOf(api.POST("/api/v1/shares", { body }));
    await refresh("shares");
    onUrl(url);
  }

  if (reach === "nobody")
    return <Note tone="warning">Your org does not allow this. An owner can, under Settings, Shares.</Note>;
  return (
    <Form submit="Make link" onSubmit={add} aside={<Button onClick={onClose}>Cancel</Button>}>
      {reach === "anyone" && (
        <Choices label="For whom" options={AUDIENCES} value={anyone} onChange={setAnyone} />
      )}
      {!anyone && (
        <MemberField
          label="People"
          name="people"
          hint={`Their names, with commas between them.${reach === "named" ? " Your org allows no links for anyone." : ""}`}
          required
        />
      )}
      <SelectField
        label="Ends after"
        name="expires_in_s"
        defaultValue={isScreen ? HOUR : Math.min(7, rules.max_days) * DAY}
      >
        <option value={HOUR}>1 hour</option>
        {days.map((count) => (
          <option key={count} value={count * DAY}>
            {plural(count, "day")}
          </option>
        ))}
      </SelectField>
      {!isScreen && (
        <FieldGroup label="Also show">
          <Checkbox name="live" label="Later messages, as they come" />
          <Checkbox
            name="with_work"
            label="Tool calls, their output and reasoning, which can quote your files and memory"
          />
        </FieldGroup>
      )}
    </Form>
  );
}
