import { api, bodyOf, CSRF_HEADER, csrfToken } from "../api/client";
import { Failure } from "../api/failure";
import { inTeam } from "../api/team";

/** The start of a file that a preview shows. */
export const PREVIEW_BYTES = 256 * 1024;

/** The parameters of a call about one path in a box. */
export function at(agent: string, path: string) {
  return { params: { path: { agent }, query: { path } } };
}

export function fileUrl(agent: string, path: string) {
  return `/api/v1/agents/${encodeURIComponent(agent)}/file?path=${encodeURIComponent(path)}`;
}

/** The server sends every file as an attachment, so the browser saves it and stays on the page. */
export function download(agent: string, path: string) {
  const link = document.createElement("a");
  link.href = inTeam(fileUrl(agent, path));
  link.download = "";
  link.click();
}

/** `fetch` reports no progress over HTTP/1.1, hence the older interface. Gives the reply, or nothing if cancelled. */
export function upload(
  method: "PUT" | "POST",
  url: string,
  file: File,
  signal: AbortSignal,
  onProgress: (bytes: number) => void,
) {
  return new Promise<string>((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, inTeam(url));
    request.setRequestHeader(CSRF_HEADER, csrfToken());
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = ({ loaded }) => onProgress(loaded);
    request.onload = () =>
      request.status < 300
        ? resolve(request.responseText)
        : reject(Failure.fromReply(request.status, request.responseText));
    request.onerror = () => reject(Failure.unreachable());
    request.onabort = () => resolve("");
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}

/** The start of a file as text, or null if it is not text. */
export async function readPreview(agent: string, path: string) {
  const stream = await bodyOf(
    api.GET("/api/v1/agents/{agent}/file", { ...at(agent, path), parseAs: "stream" }),
  );
  const reader = stream?.getReader();
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let length = 0;
  while (reader && length <= PREVIEW_BYTES) {
    const { done, value } = await reader.read();
    if (done) break;
    chunks.push(value);
    length += value.length;
  }
  await reader?.cancel();

  const bytes = new Uint8Array(await new Blob(chunks).slice(0, PREVIEW_BYTES).arrayBuffer());
  if (bytes.includes(0)) return null;
  const cut = length > PREVIEW_BYTES;
  // As a stream, a character that the cut divides is left out.
  return { text: new TextDecoder().decode(bytes, { stream: cut }), cut };
}
