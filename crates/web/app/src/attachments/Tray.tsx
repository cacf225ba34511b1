import { LoaderCircle, X } from "lucide-react";
import type { ReactNode } from "react";

import type { Attachment } from "../api/types";
import { IconButton } from "../ui/Button";
import { formatBytes } from "../ui/format";
import { FileMark } from "./FileCard";
import type { Arriving } from "./useAttachments";

interface TrayProps {
  ready: Attachment[];
  arriving: Arriving[];
  onRemove: (ids: string[]) => void;
}

/** The files of a message that is being written. */
export function Tray({ ready, arriving, onRemove }: TrayProps) {
  if (ready.length + arriving.length === 0) return null;
  return (
    <ul aria-label="Attached files" className="flex max-h-32 basis-full flex-wrap gap-1.5 overflow-y-auto">
      {ready.map((file) => (
        <Chip
          key={file.id}
          name={file.name}
          detail={formatBytes(file.size)}
          onRemove={() => onRemove([file.id])}
        >
          <FileMark file={file} />
        </Chip>
      ))}
      {arriving.map(({ key, name, progress, cancel }) => (
        <Chip key={key} name={name} detail={`Uploading, ${Math.round(progress * 100)}%`} onRemove={cancel}>
          <LoaderCircle className="m-2.5 animate-spin text-accent" />
        </Chip>
      ))}
    </ul>
  );
}

function Chip(props: { name: string; detail: string; onRemove: () => void; children: ReactNode }) {
  return (
    <li aria-label={props.name} className="flex max-w-60 items-center gap-2 rounded-2xl border p-1.5 text-xs">
      {props.children}
      <div className="min-w-0">
        <p className="truncate font-medium">{props.name}</p>
        <p className="text-muted">{props.detail}</p>
      </div>
      <IconButton icon={X} label={`Remove ${props.name}`} onClick={props.onRemove} />
    </li>
  );
}
