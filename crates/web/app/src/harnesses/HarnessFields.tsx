import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";

import type { Agent, Harness } from "../api/types";
import { joinCommand, splitCommand } from "../connectors/launch";
import { SelectField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { Note } from "../ui/Note";
import { harnessesQuery } from "./queries";

/** Until the list has come there is no choice to send, and the agent keeps its harness. */
export function harnessOf(entries: Entries) {
  const harness = entries.text("harness") as Harness["name"] | "";
  return harness ? { harness, harness_command: splitCommand(entries.text("harness_command")) } : {};
}

function hintFor({ name, packages, api }: Harness): string {
  if (name === "rowhouse") return "The agent loop that runs in each box.";
  if (name === "custom") return "It must speak the Agent Client Protocol on its standard input and output.";
  const model = api ? ` Its model must be on the ${api} API.` : "";
  return `Each box installs ${packages.join(" and ")} at its first turn, so it needs Node and a way to npm.${model}`;
}

export function HarnessFields({ agent }: { agent?: Agent }) {
  const { data: harnesses = [] } = useQuery(harnessesQuery);
  const [name, setName] = useState<string>(agent?.harness ?? "rowhouse");
  const chosen = harnesses.find((harness) => harness.name === name);

  return (
    <>
      <SelectField
        label="Harness"
        name="harness"
        hint={chosen && hintFor(chosen)}
        value={name}
        onChange={(event) => setName(event.target.value)}
      >
        {harnesses.map(({ name, title }) => (
          <option key={name} value={name}>
            {title}
          </option>
        ))}
      </SelectField>
      {name === "custom" && (
        <TextField
          label="Command"
          name="harness_command"
          placeholder="my-agent --acp"
          hint="It runs in each member’s box. Members can read it, so put no key in it."
          defaultValue={joinCommand(agent?.harness_command ?? [])}
          required
          {...verbatim}
        />
      )}
      {name !== "rowhouse" && (
        <Note tone="warning">
          This harness needs a provider with an API key, or a local model: a Claude or ChatGPT subscription
          does not work in a box. Subscribers can run it on their own machine and{" "}
          <Link to="/settings/$section" params={{ section: "mcp" }} className="underline">
            connect it over MCP
          </Link>
          .
        </Note>
      )}
    </>
  );
}
