import { FileArchive, FolderOpen } from "lucide-react";
import { useRef, useState } from "react";

import { refresh } from "../api/cache";
import { Failure } from "../api/failure";
import { PlaceField, YOURS } from "../scopes/fields";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { FilePicker } from "../ui/FilePicker";
import { add, type Kind, type Source, sourcesOf } from "./bundles";

const words = {
  skill: {
    title: "Add skills",
    description:
      "A skill is a folder with a SKILL.md. Choose that folder, zips of such folders, or a SKILL.md alone. It replaces one of the same name.",
  },
  shared: {
    title: "Share files",
    description:
      "Each folder, zip or file becomes a read-only folder in /library/shared. It replaces one of the same name.",
  },
};

export function AddDialog({ kind, onClose }: { kind: Kind; onClose: () => void }) {
  const [place, setPlace] = useState(YOURS);
  const [sources, setSources] = useState<Source[]>([]);
  const folderInput = useRef<HTMLInputElement>(null);
  const filesInput = useRef<HTMLInputElement>(null);

  const choose = (files: File[]) => setSources(sourcesOf(files));

  /** What loads is added, and what does not stays chosen, each with its reason. */
  async function addAll() {
    if (sources.length === 0) throw new Failure("Nothing is chosen.", "Choose a folder or some files first.");
    const refused: { source: Source; failure: Failure }[] = [];
    for (const source of sources) {
      try {
        await add(kind, place, await source.read());
      } catch (error) {
        refused.push({ source, failure: Failure.from(error) });
      }
    }
    await refresh("library");
    if (refused.length === 0) return;
    setSources(refused.map(({ source }) => source));
    const causes = refused.map(({ source, failure }) => `${source.name}: ${failure.message}`);
    const remedies = new Set(refused.map(({ failure }) => failure.remedy));
    throw new Failure(causes.join("\n"), [...remedies].join(" "));
  }

  return (
    <FormDialog {...words[kind]} submit="Add" onSubmit={addAll} onClose={onClose}>
      <div className="grid gap-2 sm:grid-cols-2">
        <Button icon={FolderOpen} onClick={() => folderInput.current?.click()}>
          Choose a folder
        </Button>
        <Button icon={FileArchive} onClick={() => filesInput.current?.click()}>
          Choose files
        </Button>
      </div>
      <FilePicker ref={folderInput} onFiles={choose} {...{ webkitdirectory: "" }} />
      <FilePicker ref={filesInput} multiple onFiles={choose} />
      <p role="status" className="text-sm wrap-anywhere text-muted">
        {sources.length > 0
          ? `Chosen: ${sources.map(({ name }) => name).join(", ")}`
          : "Nothing is chosen yet."}
      </p>
      <PlaceField withAgents value={place} onChange={setPlace} />
    </FormDialog>
  );
}
