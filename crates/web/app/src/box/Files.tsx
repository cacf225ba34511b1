import { useInfiniteQuery } from "@tanstack/react-query";
import { ChevronRight, FolderOpen, RefreshCw, Upload } from "lucide-react";
import { Fragment, useRef, useState } from "react";

import { refresh } from "../api/cache";
import type { FileEntry } from "../api/types";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { FilePicker } from "../ui/FilePicker";
import { Loaded } from "../ui/Loaded";
import { DropZone } from "./DropZone";
import { FilePreview } from "./FilePreview";
import { FileRow } from "./FileRow";
import { childOf, HOME, type Step, trailTo } from "./paths";
import { list, type Shelf } from "./transfer";
import { UploadList } from "./UploadList";
import { useUploads } from "./useUploads";

function foldersFirst(entries: FileEntry[]) {
  return entries.toSorted((a, b) => Number(b.kind === "folder") - Number(a.kind === "folder"));
}

export function OwnFiles({ agent, visible }: { agent: string; visible: boolean }) {
  return <Files shelf={{ agent }} visible={visible} />;
}

export function Files({ shelf, visible }: { shelf: Shelf; visible: boolean }) {
  const top = "room" in shelf ? shelf.top : HOME;
  const [folder, setFolder] = useState(top.path);
  const [previewed, setPreviewed] = useState<string>();
  const [unconfirmed, setUnconfirmed] = useState<File[]>();
  const picker = useRef<HTMLInputElement>(null);
  const { uploads, add } = useUploads(shelf);

  const listing = useInfiniteQuery({
    queryKey: ["files", shelf, folder],
    queryFn: ({ pageParam }) => list(shelf, folder, pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => foldersFirst(pages.flatMap((page) => page.items)),
    staleTime: 0,
    // Listing wakes the box, so it happens only for someone who is looking.
    enabled: visible,
    refetchOnWindowFocus: false,
  });

  const existing = (files: File[]) =>
    files.filter(({ name }) => listing.data?.some((entry) => entry.name === name));
  const send = (files: File[]) => files.forEach((file) => add(folder, file));
  const offer = (files: File[]) => (existing(files).length > 0 ? setUnconfirmed(files) : send(files));

  async function open({ name, kind }: FileEntry) {
    const path = childOf(folder, name);
    const listable = () => list(shelf, path).then(Boolean, () => false);
    if (kind === "folder" || (kind === "link" && (await listable()))) setFolder(path);
    else setPreviewed(path);
  }

  if (previewed) {
    return (
      <FilePreview shelf={shelf} path={previewed} visible={visible} onBack={() => setPreviewed(undefined)} />
    );
  }
  return (
    <DropZone onFiles={offer}>
      <div className="flex items-center gap-1 border-b px-3 pb-2">
        <Trail top={top} folder={folder} onOpen={setFolder} />
        <IconButton icon={RefreshCw} label="Refresh" onClick={() => void refresh("files")} />
        <Button icon={Upload} onClick={() => picker.current?.click()}>
          Upload
        </Button>
        <FilePicker ref={picker} multiple onFiles={offer} />
      </div>
      <div className="flex min-h-0 grow flex-col overflow-y-auto p-2">
        {listing.isRefetchError && <FailureNote error={listing.error} />}
        <Loaded query={listing} label={"room" in shelf ? "Opening the workbench…" : "Opening your box…"}>
          {(entries) =>
            entries.length === 0 ? (
              <Empty icon={FolderOpen} title="This folder is empty">
                Upload or drop files here for your agent to work on. What it writes appears here too.
              </Empty>
            ) : (
              <ul aria-label="Files">
                {entries.map((entry) => (
                  <FileRow
                    key={entry.name}
                    shelf={shelf}
                    folder={folder}
                    entry={entry}
                    onOpen={() => void open(entry)}
                  />
                ))}
              </ul>
            )
          }
        </Loaded>
        {listing.hasNextPage && (
          <Button tone="quiet" busy={listing.isFetchingNextPage} onClick={() => void listing.fetchNextPage()}>
            Show more
          </Button>
        )}
      </div>
      <UploadList uploads={uploads} />
      {unconfirmed && (
        <Confirm
          title="Replace what is there?"
          description={`This folder already has ${existing(unconfirmed)
            .map(({ name }) => `“${name}”`)
            .join(", ")}.`}
          action="Replace"
          onConfirm={() => Promise.resolve(send(unconfirmed))}
          onClose={() => setUnconfirmed(undefined)}
        />
      )}
    </DropZone>
  );
}

function Trail({ top, folder, onOpen }: { top: Step; folder: string; onOpen: (path: string) => void }) {
  return (
    <nav aria-label="Folder" className="flex min-w-0 grow flex-wrap items-center text-sm text-muted">
      {trailTo(folder, top).map(({ name, path }, depth) => (
        <Fragment key={path}>
          {depth > 0 && <ChevronRight className="size-3.5" />}
          <button
            type="button"
            className="truncate rounded-md px-1.5 py-1 last:font-medium last:text-ink hover:bg-wash"
            onClick={() => onOpen(path)}
          >
            {name}
          </button>
        </Fragment>
      ))}
    </nav>
  );
}
