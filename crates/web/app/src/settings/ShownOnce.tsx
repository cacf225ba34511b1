import type { ReactNode } from "react";

import { Button } from "../ui/Button";
import { CopyField } from "../ui/CopyButton";
import { Dialog } from "../ui/Dialog";

interface ShownOnceProps {
  title: string;
  description: string;
  label: string;
  text: string;
  onClose: () => void;
  children?: ReactNode;
}

/** A token or link that the server keeps only as a hash. */
export function ShownOnce({ label, text, children, ...dialog }: ShownOnceProps) {
  return (
    <Dialog wide {...dialog}>
      <CopyField label={label} text={text} />
      {children}
      <div className="mt-5 flex justify-end">
        <Button tone="primary" onClick={dialog.onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
