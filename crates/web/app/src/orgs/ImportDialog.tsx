import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { TextField } from "../ui/Field";
import { Foreign } from "../ui/Foreign";
import { plural } from "../ui/format";
import { Loading } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { fileBody, type MemberImport } from "./queries";

const actions = { invite: "Gets a link", admit: "Joins this team too", keep: "In the team already" };

function send(file: Blob, preview: boolean) {
  return bodyOf(api.POST("/api/v1/members.csv", { params: { query: { preview } }, ...fileBody(file) }));
}

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const previewing = useMutation({
    mutationFn: async (chosen: File) => {
      // A copy, so that what is imported is what was shown, even if the file is saved again meanwhile.
      const file = new Blob([await chosen.arrayBuffer()]);
      return { file, preview: await send(file, true) };
    },
  });
  const importing = useMutation({
    mutationFn: (file: Blob) => send(file, false),
    onSuccess: () => refresh("members", "teams"),
    gcTime: 0,
  });
  if (importing.data) return <Links done={importing.data} onClose={onClose} />;

  const { file, preview } = previewing.data ?? {};
  const changes = preview?.rows.filter(({ action }) => action !== "keep").length ?? 0;
  return (
    <Dialog
      wide
      title="Invite from a file"
      description="A CSV file with a column “name” or “email”, and perhaps “role” and “team”. You see what it would do first."
      onClose={onClose}
    >
      <div className="flex flex-col gap-4">
        <TextField
          label="File"
          type="file"
          accept=".csv,.tsv,.txt"
          // So that choosing the same file again, once corrected, counts as a change.
          onClick={({ currentTarget }) => (currentTarget.value = "")}
          onChange={({ target }) => target.files?.[0] && previewing.mutate(target.files[0])}
        />
        {previewing.isPending && <Loading label="Reading the file…" />}
        {preview && <Preview preview={preview} />}
        <FailureNote error={previewing.error ?? importing.error} />
        <div className="flex justify-end gap-2">
          <Button onClick={onClose}>Cancel</Button>
          <Button
            tone="primary"
            busy={importing.isPending}
            disabled={changes === 0 || preview?.problems.length !== 0}
            onClick={() => file && !importing.isPending && importing.mutate(file)}
          >
            Invite all
          </Button>
        </div>
      </div>
    </Dialog>
  );
}

function Preview({ preview: { rows, problems, ignored_columns } }: { preview: MemberImport }) {
  const listStyle = "max-h-64 divide-y overflow-y-auto rounded-xl border text-sm wrap-anywhere";
  if (problems.length > 0) {
    return (
      <>
        <Note tone="warning">Nobody is invited until the file is corrected. Then choose it again.</Note>
        <ul aria-label="Problems" tabIndex={0} className={listStyle}>
          {problems.map(({ line, cause }) => (
            <li key={line} className="px-4 py-2">
              <span className="font-medium">Line {line}:</span> <Foreign text={cause} />
            </li>
          ))}
        </ul>
      </>
    );
  }
  return (
    <>
      <ul aria-label="Preview" tabIndex={0} className={listStyle}>
        {rows.map(({ line, name, role, team, action }) => (
          <li key={line} className="flex flex-wrap items-baseline justify-between gap-x-4 px-4 py-2">
            <span>
              <span className="font-medium">{name}</span>, {role} in {team}
            </span>
            <span className="text-xs text-muted">{actions[action]}</span>
          </li>
        ))}
      </ul>
      <p className="text-xs text-muted">
        {plural(rows.length, "row")}.{" "}
        {ignored_columns.length > 0 && (
          <Foreign text={`Columns that are not read: ${ignored_columns.join(", ")}.`} />
        )}
      </p>
    </>
  );
}

function Links({ done: { rows, links_csv }, onClose }: { done: MemberImport; onClose: () => void }) {
  const links = rows.filter(({ url }) => url).length;

  function download() {
    // Without the mark, Excel takes the file for Windows-1252.
    const href = URL.createObjectURL(new Blob(["\ufeff", links_csv ?? ""], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: "invite-links.csv" }).click();
    URL.revokeObjectURL(href);
  }

  return (
    <Dialog
      title={links > 0 ? `${plural(links, "invite link")} made` : "They are in their teams"}
      description={links > 0 && "Save them now: they are shown only this once. Each works once, for a week."}
      onClose={onClose}
    >
      <div className="flex justify-end gap-2">
        <Button onClick={onClose}>Done</Button>
        {links > 0 && (
          <Button tone="primary" icon={Download} onClick={download}>
            Save the links
          </Button>
        )}
      </div>
    </Dialog>
  );
}
