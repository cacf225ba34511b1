import { Failure } from "../api/failure";
import { FormDialog } from "../ui/Dialog";
import { TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";

interface ConfirmByNameProps {
  name: string;
  /** What will be lost. */
  description: string;
  onConfirm: () => Promise<unknown>;
  onClose: () => void;
}

/** Asks before deleting what holds many people's work, for which a click is too little. */
export function ConfirmByName({ name, onConfirm, ...dialog }: ConfirmByNameProps) {
  async function confirm(entries: Entries) {
    if (entries.text("name") !== name)
      throw new Failure("That is another name.", `Type “${name}”, or cancel.`);
    await onConfirm();
  }
  return (
    <FormDialog title={`Delete “${name}”?`} submit="Delete" tone="danger" onSubmit={confirm} {...dialog}>
      <TextField label="Type its name to confirm" name="name" autoComplete="off" required {...verbatim} />
    </FormDialog>
  );
}
