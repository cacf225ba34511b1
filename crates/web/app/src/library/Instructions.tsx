import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api } from "../api/client";
import type { Instructions as Scoped } from "../api/types";
import { placeName } from "../scopes/scopes";
import { Button } from "../ui/Button";
import { Dialog, FormDialog } from "../ui/Dialog";
import { TextAreaField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { capitalise } from "../ui/format";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";

const hints = {
  member: "What every agent should know of you, and how you like to be answered. No admin can read this.",
  agent: "Its persona, with which its prompt starts.",
  team: "For every agent and every member of the team.",
  org: "For every agent and every member of the org.",
};

export function Instructions() {
  const instructions = useQuery({
    queryKey: ["instructions"],
    queryFn: () => allOf((query) => api.GET("/api/v1/instructions", { params: { query } })),
  });
  return (
    <Section
      title="Instructions"
      lead="What agents are told before every turn. They get all that applies, and then any AGENTS.md in the folder that they work in."
    >
      <Loaded query={instructions}>
        {(all) => (
          <Rows>
            {[...all].reverse().map((one) => (
              <InstructionsRow key={placeName(one)} instructions={one} />
            ))}
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}

function InstructionsRow({ instructions }: { instructions: Scoped }) {
  const { scope, agent, text, editable } = instructions;
  const [open, setOpen] = useState(false);
  const dialog = {
    wide: true,
    title: `Instructions for ${placeName(instructions)}`,
    onClose: () => setOpen(false),
  };

  async function save(entries: Entries) {
    await api.PUT("/api/v1/instructions", { body: { scope, agent, text: entries.text("text") } });
    await refresh("instructions", "agents");
  }

  return (
    <Row
      title={capitalise(placeName(instructions))}
      detail={<p className="line-clamp-3 whitespace-pre-line">{text || "None yet."}</p>}
    >
      {(editable || text) && <Button onClick={() => setOpen(true)}>{editable ? "Edit" : "Read"}</Button>}
      {open && editable && (
        <FormDialog {...dialog} submit="Save" onSubmit={save}>
          <TextAreaField label="Instructions" name="text" rows={12} defaultValue={text} hint={hints[scope]} />
        </FormDialog>
      )}
      {open && !editable && (
        <Dialog {...dialog}>
          <p className="text-sm/relaxed wrap-anywhere whitespace-pre-wrap">{text}</p>
        </Dialog>
      )}
    </Row>
  );
}
