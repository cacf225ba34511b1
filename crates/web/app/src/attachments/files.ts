import { createContext, use } from "react";

import type { Attachment } from "../api/types";

export const UPLOAD_URL = "/api/v1/attachments";

/** The server makes no preview of a larger text or page. */
const TEXT_PREVIEW_BYTES = 4 * 1024 * 1024;

/** The id of the share through which someone else's files are seen. */
export const ShareContext = createContext<string | undefined>(undefined);

export function useAddresses({ id }: Attachment) {
  const share = use(ShareContext);
  const url = `${share ? `/api/v1/shared/${share}/files` : UPLOAD_URL}/${encodeURIComponent(id)}`;
  return { share, contentUrl: `${url}/content`, previewUrl: `${url}/preview` };
}

export type Kind = "picture" | "pdf" | "page" | "text" | "other";

export function kindOf({ media_type: type }: Attachment): Kind {
  if (type === "text/html" || type === "image/svg+xml") return "page";
  if (type === "application/pdf") return "pdf";
  if (type === "text/plain") return "text";
  return type.startsWith("image/") ? "picture" : "other";
}

export function hasPreview(file: Attachment) {
  const kind = kindOf(file);
  // Most phones have no viewer for a PDF inside a page.
  if (kind === "pdf") return navigator.pdfViewerEnabled;
  return kind === "picture" || (kind !== "other" && file.size <= TEXT_PREVIEW_BYTES);
}
