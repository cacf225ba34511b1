import { useQuery } from "@tanstack/react-query";
import { ChevronRight } from "lucide-react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import type { Bundle, BundleFile } from "../api/types";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Foreign } from "../ui/Foreign";
import { Form } from "../ui/Form";
import { facts, formatBytes } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { at, owners } from "./bundles";

/** Shows a bundle's files. A draft is accepted here and nowhere else, so that it has been in view. */
export function BundleDialog({ bundle, onClose }: { bundle: Bundle; onClose: () => void }) {
  const contents = useQuery({
    queryKey: ["bundle", bundle.id],
    queryFn: () => bodyOf(api.GET("/api/v1/library/{bundle}", at(bundle))),
  });

  async function accept() {
    try {
      await api.POST("/api/v1/library/{bundle}/accept", at(bundle));
      onClose();
    } finally {
      await refresh("library");
    }
  }

  const description = bundle.draft
    ? `The agent “${bundle.created_by}” wrote this, and may have been steered by something that it read. Once you accept it, all of your agents follow it.`
    : `In a box at ${bundle.path}`;
  return (
    <Dialog wide title={bundle.name} description={description} onClose={onClose}>
      <Loaded query={contents}>
        {({ files }) => {
          const list = (
            <ul className="divide-y rounded-xl border">
              {files.map((file, index) => (
                <FileRow key={file.path} file={file} open={bundle.draft || index === 0} />
              ))}
            </ul>
          );
          if (!bundle.draft) return list;
          return (
            <Form submit="Accept" onSubmit={accept} aside={<Button onClick={onClose}>Not now</Button>}>
              {list}
              {bundle.overrides.length > 0 && (
                <Note tone="warning">
                  A skill of this name exists. This one would take the place of {owners(bundle.overrides)}.
                </Note>
              )}
            </Form>
          );
        }}
      </Loaded>
    </Dialog>
  );
}

function FileRow({ file: { path, size, executable, text }, open }: { file: BundleFile; open: boolean }) {
  return (
    <li aria-label={path}>
      <details open={open} className="group">
        <summary className="flex list-none items-center gap-1.5 rounded-xl px-3 py-2 text-sm">
          <ChevronRight className="text-muted transition group-open:rotate-90" />
          <span className="min-w-0 grow font-medium wrap-anywhere">
            <Foreign text={path} />
          </span>
          <span className="shrink-0 text-xs text-muted">
            {facts(executable && "executable", formatBytes(size))}
          </span>
        </summary>
        {text === null ? (
          <p className="px-4 pb-3 text-sm text-muted">
            This is no text, or too long to show. Download it instead.
          </p>
        ) : (
          <pre className="px-4 pb-3 font-mono text-xs/relaxed wrap-anywhere whitespace-pre-wrap">
            <Foreign text={text.replaceAll("\r\n", "\n")} />
          </pre>
        )}
      </details>
    </li>
  );
}
