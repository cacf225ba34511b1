import { useQuery } from "@tanstack/react-query";
import { Plus, Webhook } from "lucide-react";
import { useState } from "react";

import { ShownOnce } from "../settings/ShownOnce";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { triggersQuery } from "./queries";
import { TriggerDialog } from "./TriggerDialog";
import { TriggerRow } from "./TriggerRow";

export function Triggers() {
  const triggers = useQuery(triggersQuery);
  const [adding, setAdding] = useState(false);
  const [url, setUrl] = useState<string>();
  const empty = (
    <Empty icon={Webhook} title="No triggers yet">
      Add one, and give its URL to whatever should wake your agent: a build, an alert or a form.
    </Empty>
  );
  return (
    <Section
      title="Triggers"
      lead="When another program calls a trigger’s secret URL, your agent works on what it sent. The answer goes to your inbox."
      action={
        <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
          New trigger
        </Button>
      }
    >
      <Loaded query={triggers}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((trigger) => (
              <TriggerRow key={trigger.id} trigger={trigger} onUrl={setUrl} />
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && !url && <TriggerDialog onUrl={setUrl} onClose={() => setAdding(false)} />}
      {url && <TriggerUrl url={url} onClose={() => setUrl(undefined)} />}
    </Section>
  );
}

export function TriggerUrl({ url, onClose }: { url: string; onClose: () => void }) {
  return (
    <ShownOnce
      title="The trigger’s URL"
      description="A POST to it starts a run, with the request’s body as the payload. Copy it now and keep it secret. It is not shown again."
      label="URL"
      text={url}
      onClose={onClose}
    />
  );
}
