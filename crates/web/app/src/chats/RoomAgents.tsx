import { useMutation, useQuery } from "@tanstack/react-query";
import { Bot } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { components } from "../api/schema";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { Options, Select, TextField } from "../ui/Field";
import { compact, plural } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { HaltButton } from "./Halting";
import { type Answers, rulesQuery } from "./queries";

const answering: Record<Answers, string> = { mentioned: "When mentioned", always: "Always", never: "Never" };

export function RoomAgents({ room }: { room: string }) {
  const rules = useQuery(rulesQuery(room));
  const mayChange = atLeast(useMe(), "member");
  const [limiting, setLimiting] = useState(false);
  const change = (body: components["schemas"]["RoomRulesChange"]) =>
    api
      .PATCH("/api/v1/rooms/{room}/agents", { params: { path: { room } }, body })
      .then(() => refresh("room-agents"));
  const changing = useMutation({ mutationFn: change });

  return (
    <Section title="Agents" lead="When each answers, here and in the room’s threads." action={<HaltButton />}>
      <FailureNote error={changing.error} />
      <Loaded query={rules}>
        {({ agents, relay_turns, relay_tokens }) => (
          <>
            <Rows
              empty={
                <Empty icon={Bot} title="No agent can work in rooms">
                  An admin can add one that all members may use.
                </Empty>
              }
            >
              {agents.map(({ name, description, answers }) => (
                <Row key={name} title={name} detail={<p className="line-clamp-2">{description}</p>}>
                  <Select
                    aria-label={`When ${name} answers`}
                    className="w-40 shrink-0"
                    disabled={!mayChange}
                    value={answers}
                    onChange={({ target }) =>
                      changing.mutate({ answers: { [name]: target.value as Answers } })
                    }
                  >
                    <Options of={answering} />
                  </Select>
                </Row>
              ))}
            </Rows>
            <Rows>
              <Row
                title="Calling on each other"
                detail={
                  relay_turns === 0
                    ? "No agent can wake another."
                    : `Up to ${plural(relay_turns, "turn")} and ${compact.format(relay_tokens)} tokens after one person’s message.`
                }
              >
                {mayChange && <Button onClick={() => setLimiting(true)}>Change</Button>}
              </Row>
            </Rows>
            {limiting && (
              <FormDialog
                title="Calling on each other"
                description="An agent wakes another by mentioning it. These limits start afresh with each person’s message."
                submit="Save"
                onSubmit={(entries) =>
                  change({ relay_turns: entries.number("turns"), relay_tokens: entries.number("tokens") })
                }
                onClose={() => setLimiting(false)}
              >
                <TextField
                  name="turns"
                  label="Turns"
                  type="number"
                  min={0}
                  max={30}
                  required
                  defaultValue={relay_turns}
                />
                <TextField
                  name="tokens"
                  label="Tokens"
                  hint="Once those turns have used so many, no further one starts."
                  type="number"
                  min={1}
                  required
                  defaultValue={relay_tokens}
                />
              </FormDialog>
            )}
          </>
        )}
      </Loaded>
    </Section>
  );
}
