import { useQuery } from "@tanstack/react-query";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Dialog, FormDialog } from "../ui/Dialog";
import { controlStyle, TextAreaField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { aboutSuite, suitesQuery } from "./queries";

const EXAMPLE = `[[case]]
name = "adds"
prompt = "Write the sum of 2 and 3 to sum.txt and tell me the result."
contains = ["5"]
check = "grep -qx 5 sum.txt"
`;

export function CasesField({ label, hint, text }: { label: string; hint: string; text: string }) {
  return (
    <TextAreaField
      label={label}
      name="text"
      rows={12}
      defaultValue={text}
      hint={hint}
      className={`${controlStyle} font-mono`}
      required
      {...verbatim}
    />
  );
}

interface SuiteDialogProps {
  /** Without it, the dialog adds one. */
  suite?: { name: string; text: string };
  onClose: () => void;
}

export function SuiteDialog({ suite, onClose }: SuiteDialogProps) {
  const { data: others = [] } = useQuery(suitesQuery);
  async function save(entries: Entries) {
    const name = suite?.name ?? entries.text("name");
    await api.PUT("/api/v1/suites/{suite}", { ...aboutSuite(name), body: { text: entries.exact("text") } });
    await refresh("suites");
  }
  // Saving under another's name would replace its cases.
  const refuseTaken = (input: HTMLInputElement) => {
    const taken = others.some(({ name }) => name === input.value.trim().toLowerCase());
    input.setCustomValidity(taken ? "You have a suite of that name. Choose another." : "");
  };
  return (
    <FormDialog
      wide
      title={suite ? `Edit “${suite.name}”` : "New suite"}
      submit="Save"
      onSubmit={save}
      onClose={onClose}
    >
      {!suite && (
        <TextField
          label="Name"
          name="name"
          hint="One word, such as arithmetic."
          autoComplete="off"
          onChange={({ currentTarget }) => refuseTaken(currentTarget)}
          required
          {...verbatim}
        />
      )}
      <CasesField
        label="Cases"
        text={suite?.text ?? EXAMPLE}
        hint="TOML. At the top, agent, skill or workflow names what is tested. Other checks: not_contains, matches, json_schema, tools_used, sent, max_cost, rubric."
      />
    </FormDialog>
  );
}

export function EditSuiteDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const suite = useQuery({
    queryKey: ["suite to edit", id],
    queryFn: () => bodyOf(api.GET("/api/v1/suites/{suite}", aboutSuite(id))),
    gcTime: 0,
  });
  if (suite.data) return <SuiteDialog suite={suite.data} onClose={onClose} />;
  return (
    suite.isError && (
      <Dialog title="Edit suite" onClose={onClose}>
        <Loaded query={suite}>{() => null}</Loaded>
      </Dialog>
    )
  );
}
