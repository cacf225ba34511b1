import { Download, File, FileQuestion, FileSymlink, Folder, Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import type { FileEntry } from "../api/types";
import { Confirm } from "../ui/Dialog";
import { formatAgo, formatBytes } from "../ui/format";
import { Menu, revealedByRow } from "../ui/Menu";
import { childOf } from "./paths";
import { download, removeFile, type Shelf } from "./transfer";

const icons = { file: File, folder: Folder, link: FileSymlink, other: FileQuestion };

interface FileRowProps {
  shelf: Shelf;
  folder: string;
  entry: FileEntry;
  onOpen: () => void;
}

export function FileRow({ shelf, folder, entry: { name, kind, size, modified_at }, onOpen }: FileRowProps) {
  const [deleting, setDeleting] = useState(false);
  const path = childOf(folder, name);
  const Icon = icons[kind];

  async function remove() {
    await removeFile(shelf, path);
    await refresh("files");
  }

  return (
    <li className="group flex items-center rounded-lg pr-0.5 hover:bg-wash">
      <button
        type="button"
        aria-label={`Open ${name}`}
        disabled={kind === "other"}
        className="flex h-9 min-w-0 grow items-center gap-2.5 rounded-lg px-2.5 text-left text-sm pointer-coarse:h-11"
        onClick={onOpen}
      >
        <Icon className={kind === "folder" ? "text-accent" : "text-muted"} />
        <span className="grow truncate">{name}</span>
      </button>
      <span className="shrink-0 pr-2.5 text-xs text-muted tabular-nums">
        {kind === "file" && formatBytes(size)}
      </span>
      <span className="w-24 shrink-0 pr-2.5 text-right text-xs whitespace-nowrap text-muted max-sm:hidden">
        {formatAgo(modified_at)}
      </span>
      <Menu
        label={`Actions for ${name}`}
        className={revealedByRow}
        actions={[
          kind === "file" && { label: "Download", icon: Download, run: () => download(shelf, path) },
          { label: "Delete", icon: Trash2, destroys: true, run: () => setDeleting(true) },
        ]}
      />
      {deleting && (
        <Confirm
          title={`Delete “${name}”?`}
          description={
            kind === "folder"
              ? "The folder and all that is in it will be gone for good."
              : "It will be gone for good."
          }
          action="Delete"
          onConfirm={remove}
          onClose={() => setDeleting(false)}
        />
      )}
    </li>
  );
}
