import { clsx } from "clsx";
import { Download, Eye, File, FileCode, FileText, Image, Trash2 } from "lucide-react";
import { useState } from "react";

import { api } from "../api/client";
import type { Attachment } from "../api/types";
import { IconButton, iconButtonStyle } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { facts, formatBytes } from "../ui/format";
import { hasPreview, kindOf, useAddresses } from "./files";
import { Preview } from "./Preview";

const looks = {
  picture: { icon: Image, word: "Picture" },
  pdf: { icon: FileText, word: "PDF" },
  page: { icon: FileCode, word: "Page" },
  text: { icon: FileText, word: "Text" },
  other: { icon: File, word: "File" },
};

/** A small picture of a file, or the icon of its kind. */
export function FileMark({ file }: { file: Attachment }) {
  const [broken, setBroken] = useState(false);
  const { previewUrl } = useAddresses(file);
  const { icon: Icon } = looks[kindOf(file)];
  return (
    <span className="grid size-9 shrink-0 place-items-center overflow-hidden rounded-lg bg-accent-wash text-accent">
      {kindOf(file) === "picture" && !broken ? (
        <img src={previewUrl} alt="" className="size-9 object-cover" onError={() => setBroken(true)} />
      ) : (
        <Icon />
      )}
    </span>
  );
}

/** The files of one entry in a conversation. */
export function FileCards({ files = [], className }: { files?: Attachment[]; className?: string }) {
  if (files.length === 0) return null;
  return (
    <div className={clsx("flex flex-wrap items-start gap-2", className)}>
      {files.map((file) => (
        <FileCard key={file.id} file={file} />
      ))}
    </div>
  );
}

function FileCard({ file }: { file: Attachment }) {
  const [dialog, setDialog] = useState<"preview" | "delete">();
  const [broken, setBroken] = useState(false);
  const [deleted, setDeleted] = useState(false);
  const { share, contentUrl, previewUrl } = useAddresses(file);
  const { icon: Icon, word } = looks[kindOf(file)];

  async function remove() {
    await api.DELETE("/api/v1/attachments/{attachment}", { params: { path: { attachment: file.id } } });
    setDeleted(true);
  }

  return (
    <figure aria-label={file.name} className="w-72 max-w-full overflow-hidden rounded-xl border bg-raised">
      {kindOf(file) === "picture" && !broken && !deleted && (
        // Its height is fixed, so that the conversation does not jump when it arrives.
        <img
          src={previewUrl}
          alt={file.name}
          loading="lazy"
          className="h-44 w-full cursor-zoom-in border-b bg-sunken object-scale-down"
          onClick={() => setDialog("preview")}
          onError={() => setBroken(true)}
        />
      )}
      <figcaption className="flex items-center gap-1 py-2 pr-2 pl-3 text-[0.8125rem]">
        <Icon className="mr-1.5 size-5 text-accent" />
        <div className="min-w-0 grow">
          {/* It wraps, as a name that is cut short could hide its extension. */}
          <p className="font-medium wrap-anywhere">{file.name}</p>
          <p className="text-xs text-muted">{facts(word, deleted ? "deleted" : formatBytes(file.size))}</p>
        </div>
        {!deleted && (
          <>
            {hasPreview(file) && (
              <IconButton icon={Eye} label={`Preview ${file.name}`} onClick={() => setDialog("preview")} />
            )}
            <a
              href={contentUrl}
              download
              aria-label={`Download ${file.name}`}
              title="Download"
              className={iconButtonStyle}
            >
              <Download />
            </a>
            {!share && (
              <IconButton icon={Trash2} label={`Delete ${file.name}`} onClick={() => setDialog("delete")} />
            )}
          </>
        )}
      </figcaption>
      {dialog === "preview" && <Preview file={file} onClose={() => setDialog(undefined)} />}
      {dialog === "delete" && (
        <Confirm
          title={`Delete “${file.name}”?`}
          description="Its name stays in the conversation, and a copy in your box stays there."
          action="Delete"
          onConfirm={remove}
          onClose={() => setDialog(undefined)}
        />
      )}
    </figure>
  );
}
