import { type DragEvent, type ReactNode, useState } from "react";

import { Failure } from "../api/failure";
import { FailureNote } from "../ui/FailureNote";

const folderFailure = new Failure(
  "A folder cannot be uploaded here.",
  "Drop the files that are in it, or upload it as an archive and unpack that in the terminal.",
);

export function DropZone({ onFiles, children }: { onFiles: (files: File[]) => void; children: ReactNode }) {
  const [over, setOver] = useState(false);
  const [refused, setRefused] = useState(false);

  function onDragOver(event: DragEvent) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setOver(true);
  }

  function onDrop(event: DragEvent) {
    event.preventDefault();
    const hasFolder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
    setOver(false);
    setRefused(hasFolder);
    if (!hasFolder) onFiles([...event.dataTransfer.files]);
  }

  return (
    <div
      className="relative flex min-h-0 grow flex-col"
      onDragOver={onDragOver}
      onDrop={onDrop}
      onClick={() => setRefused(false)}
    >
      {children}
      {refused && (
        <div className="p-3">
          <FailureNote error={folderFailure} />
        </div>
      )}
      {over && (
        <p
          className="absolute inset-2 grid place-items-center rounded-xl border-2 border-dashed border-accent bg-page/90 font-medium text-accent"
          onDragLeave={() => setOver(false)}
        >
          Drop to upload
        </p>
      )}
    </div>
  );
}
