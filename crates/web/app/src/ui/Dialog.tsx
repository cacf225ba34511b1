import * as Radix from "@radix-ui/react-dialog";
import { clsx } from "clsx";
import { X } from "lucide-react";
import { type ReactNode, useState } from "react";

import { Button, IconButton } from "./Button";
import { Form, type FormProps } from "./Form";

interface DialogProps {
  title: string;
  description?: ReactNode;
  /** `page` is for showing a document. */
  wide?: boolean | "page";
  onClose: () => void;
  children?: ReactNode;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, description, wide, onClose, children }: DialogProps) {
  const [opener] = useState(document.activeElement);
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className="fixed inset-0 z-40 grid animate-appear grid-cols-1 place-items-center overflow-y-auto bg-scrim p-3">
          <Radix.Content
            {...(description ? {} : { "aria-describedby": undefined })}
            className={clsx(
              "relative w-full rounded-2xl border bg-page p-5 shadow-float outline-none sm:p-6",
              wide === "page" ? "max-w-5xl" : wide ? "max-w-xl" : "max-w-md",
            )}
            // A stray click must not cost a half-filled form, or a token that is shown once.
            onInteractOutside={(event) => event.preventDefault()}
            onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
          >
            <Radix.Title className="pr-8 text-lg font-semibold wrap-anywhere">{title}</Radix.Title>
            {description && (
              <Radix.Description className="mt-1.5 text-sm/relaxed wrap-anywhere text-muted">
                {description}
              </Radix.Description>
            )}
            <div className="mt-5">{children}</div>
            <IconButton icon={X} label="Close" className="absolute top-4 right-4" onClick={onClose} />
          </Radix.Content>
        </Radix.Overlay>
      </Radix.Portal>
    </Radix.Root>
  );
}

/** A form in a dialog, which closes once `onSubmit` has succeeded. */
export function FormDialog({ submit, tone, onSubmit, children, ...dialog }: DialogProps & FormProps) {
  return (
    <Dialog {...dialog}>
      <Form
        submit={submit}
        tone={tone}
        onSubmit={(entries) => onSubmit(entries).then(dialog.onClose)}
        aside={<Button onClick={dialog.onClose}>Cancel</Button>}
      >
        {children}
      </Form>
    </Dialog>
  );
}

interface ConfirmProps extends Pick<DialogProps, "title" | "onClose"> {
  /** What will be lost. */
  description: ReactNode;
  action: string;
  onConfirm: () => Promise<unknown>;
}

/** Asks before something that cannot be undone. The focus starts on Cancel. */
export function Confirm({ action, onConfirm, ...dialog }: ConfirmProps) {
  return <FormDialog {...dialog} submit={action} tone="danger" onSubmit={onConfirm} />;
}
