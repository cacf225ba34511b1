import { X } from "lucide-react";

import { IconButton } from "../ui/Button";
import { FailureNote } from "../ui/FailureNote";
import { formatBytes } from "../ui/format";
import type { Upload } from "./useUploads";

export function UploadList({ uploads }: { uploads: Upload[] }) {
  if (uploads.length === 0) return null;
  return (
    <ul aria-label="Uploads" className="max-h-56 shrink-0 overflow-y-auto border-t px-4 pb-3">
      {uploads.map(({ id, file, sent, error, dismiss }) => (
        <li key={id} className="pt-1.5 text-sm">
          <div className="flex items-center gap-2">
            <span className="grow truncate">{file.name}</span>
            <span className="shrink-0 text-xs text-muted tabular-nums">
              {formatBytes(sent)} of {formatBytes(file.size)}
            </span>
            <IconButton icon={X} label={`${error ? "Dismiss" : "Cancel"} ${file.name}`} onClick={dismiss} />
          </div>
          {error ? (
            <FailureNote error={error} />
          ) : (
            <div
              role="progressbar"
              aria-label={file.name}
              aria-valuenow={sent}
              aria-valuemax={file.size}
              className="h-1 rounded-full bg-wash"
            >
              <div
                className="h-full rounded-full bg-accent transition-[width]"
                style={{ width: `${(100 * sent) / (file.size || 1)}%` }}
              />
            </div>
          )}
        </li>
      ))}
    </ul>
  );
}
