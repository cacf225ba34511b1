import { refresh } from "../api/cache";
import { api } from "../api/client";
import { FormDialog } from "../ui/Dialog";
import { Disclosure } from "../ui/Disclosure";
import { TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import type { Place } from "./queries";

interface PreviewDialogProps {
  place: Place;
  thread?: string;
  onClose: () => void;
}

export function PreviewDialog({ place, thread, onClose }: PreviewDialogProps) {
  async function start(entries: Entries) {
    const body = {
      ...place,
      thread,
      name: entries.text("name"),
      command: entries.text("command"),
      directory: entries.text("directory"),
      port: entries.number("port"),
    };
    await api.POST("/api/v1/previews", { body });
    await refresh("previews");
  }

  const where = "room" in place ? `the workbench, in this ${thread ? "thread" : "room"}` : "your box";
  return (
    <FormDialog
      title="New preview"
      description={`It runs in ${where}.`}
      submit="Start"
      onSubmit={start}
      onClose={onClose}
    >
      <TextField
        label="Command"
        name="command"
        placeholder="npm run dev"
        hint="The server may listen on $PORT, or on a port of its own choice."
        autoComplete="off"
        {...verbatim}
      />
      <TextField
        label="Name"
        name="name"
        placeholder={thread ?? "main"}
        hint="It becomes a part of the address, and replaces a preview with the same name."
        autoComplete="off"
        {...verbatim}
      />
      <Disclosure label="More options">
        <TextField
          label="Folder"
          name="directory"
          hint="A relative path, such as web."
          autoComplete="off"
          {...verbatim}
        />
        <TextField
          label="Port"
          name="port"
          type="number"
          min={1}
          max={65535}
          hint="Without a command, the preview shows what already listens there."
        />
      </Disclosure>
    </FormDialog>
  );
}
