import { SelectField, TextAreaField, TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import type { Plan } from "./queries";

export function spelled(value: unknown): string {
  return value === undefined ? "" : typeof value === "string" ? value : JSON.stringify(value);
}

/** A field for each input of a workflow. One that is left empty has its default. */
export function InputFields({ plan, values }: { plan: Plan; values?: Record<string, unknown> }) {
  return Object.entries(plan.inputs).map(([name, { type, description, default: usual }]) => {
    const shared = {
      label: name,
      name: `input:${name}`,
      hint: description,
      required: usual === undefined,
      defaultValue: spelled(values?.[name]),
    };
    const key = `${plan.name}/${name}`;
    if (type === "boolean") {
      return (
        <SelectField key={key} {...shared}>
          <option value="">{usual === undefined ? "Choose" : `The default (${usual ? "yes" : "no"})`}</option>
          <option value="true">Yes</option>
          <option value="false">No</option>
        </SelectField>
      );
    }
    const placeholder = spelled(usual);
    if (type === "number")
      return <TextField key={key} type="number" step="any" placeholder={placeholder} {...shared} />;
    return <TextAreaField key={key} rows={type === "json" ? 3 : 1} placeholder={placeholder} {...shared} />;
  });
}

/** As texts, which the server takes for values of the inputs' types. */
export function inputsOf(entries: Entries, plan: Plan) {
  const all = Object.keys(plan.inputs).map((name) => [name, entries.exact(`input:${name}`)] as const);
  return Object.fromEntries(all.filter(([, text]) => text !== ""));
}
