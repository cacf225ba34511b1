import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";

import { api, bodyOf } from "../api/client";
import type { Attachment } from "../api/types";
import { buttonStyle } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { kindOf, useAddresses } from "./files";

const frameStyle = "h-[68dvh] w-full rounded-xl border";

export function Preview({ file, onClose }: { file: Attachment; onClose: () => void }) {
  const { share, contentUrl } = useAddresses(file);
  // The file may have been deleted, and a frame would show that refusal as raw JSON.
  const present = useQuery({
    queryKey: ["attachments", file.id, share],
    queryFn: () =>
      bodyOf(
        share
          ? api.GET("/api/v1/shared/{share}/files/{file}", { params: { path: { share, file: file.id } } })
          : api.GET("/api/v1/attachments/{attachment}", { params: { path: { attachment: file.id } } }),
      ),
  });
  return (
    <Dialog title={file.name} wide="page" onClose={onClose}>
      <div className="mb-3 flex items-center justify-between gap-4">
        <p className="text-xs/normal text-muted">
          {kindOf(file) === "page" && "This preview runs no scripts and loads nothing from the web."}
        </p>
        <a href={contentUrl} download className={buttonStyle("plain")}>
          <Download />
          Download
        </a>
      </div>
      <Loaded query={present}>{(found) => <Content file={found} />}</Loaded>
    </Dialog>
  );
}

/** The server's policy on a preview holds it in too. A PDF viewer does not start in a sandbox. */
function Content({ file }: { file: Attachment }) {
  const { previewUrl: source } = useAddresses(file);
  switch (kindOf(file)) {
    case "picture":
      return <img src={source} alt={file.name} className={`${frameStyle} bg-sunken object-scale-down`} />;
    case "pdf":
      return <iframe src={source} title={file.name} className={frameStyle} />;
    default:
      // Pages are written for a white ground.
      return (
        <iframe
          src={source}
          title={file.name}
          sandbox=""
          className={`${frameStyle} bg-[white] scheme-light`}
        />
      );
  }
}
