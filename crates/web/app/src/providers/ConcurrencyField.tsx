import { TextField } from "../ui/Field";

export function ConcurrencyField({ initial }: { initial: number | null }) {
  return (
    <TextField
      label="Calls at once"
      name="concurrency"
      type="number"
      min={1}
      max={1000}
      defaultValue={initial ?? ""}
      placeholder="No cap"
      hint="For a server of your own. More calls wait in a queue, people before background work."
    />
  );
}
