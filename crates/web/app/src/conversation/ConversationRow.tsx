import { useMutation } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { clsx } from "clsx";
import {
  Archive,
  ArchiveRestore,
  Download,
  FolderInput,
  GitBranch,
  Pencil,
  Pin,
  PinOff,
  Trash2,
} from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { inTeam } from "../api/team";
import type { Conversation } from "../api/types";
import { MoveToProjectDialog } from "../projects/ProjectDialogs";
import { Confirm, Dialog, FormDialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { TextField } from "../ui/Field";
import { Menu, revealedByRow } from "../ui/Menu";
import { about, titleOf } from "./queries";

export function ConversationRow({ conversation }: { conversation: Conversation }) {
  const { id, running, pinned, archived, branched_at } = conversation;
  const title = titleOf(conversation);
  const current = useParams({ strict: false, select: (params) => params.conversation === id });
  const navigate = useNavigate();
  const [dialog, setDialog] = useState<"rename" | "move" | "delete">();
  const close = () => setDialog(undefined);

  async function change(body: { title?: string; pinned?: boolean; archived?: boolean }) {
    await api.PATCH("/api/v1/conversations/{conversation}", { ...about(id), body });
    await refresh("conversations");
  }
  const shelve = useMutation({ mutationFn: change });

  async function remove() {
    await api.DELETE("/api/v1/conversations/{conversation}", about(id));
    if (current) await navigate({ to: "/", replace: true });
    await refresh("conversations", "inbox");
  }

  return (
    <li className={clsx("group flex items-center rounded-lg pr-0.5 hover:bg-wash", current && "bg-wash")}>
      <Link
        to="/c/$conversation"
        params={{ conversation: id }}
        title={title}
        className="flex h-9 min-w-0 grow items-center gap-2 rounded-lg pl-2.5 text-sm -outline-offset-2 pointer-coarse:h-11"
      >
        {running && (
          <span
            role="img"
            aria-label="Working"
            className="size-1.5 shrink-0 animate-pulse rounded-full bg-accent"
          />
        )}
        {pinned && <Pin role="img" aria-label="Pinned" className="size-3.5 text-muted" />}
        {branched_at !== null && <GitBranch role="img" aria-label="Branch" className="size-3.5 text-muted" />}
        <span className="truncate">{title}</span>
      </Link>
      <Menu
        label={`Actions for ${title}`}
        className={revealedByRow}
        actions={[
          { label: "Rename", icon: Pencil, run: () => setDialog("rename") },
          {
            label: pinned ? "Unpin" : "Pin",
            icon: pinned ? PinOff : Pin,
            run: () => shelve.mutate({ pinned: !pinned }),
          },
          {
            label: archived ? "Unarchive" : "Archive",
            icon: archived ? ArchiveRestore : Archive,
            run: () => shelve.mutate({ archived: !archived }),
          },
          { label: "Move to project", icon: FolderInput, run: () => setDialog("move") },
          { label: "Export as Markdown", icon: Download, run: () => download(id, "markdown") },
          { label: "Export as JSON", icon: Download, run: () => download(id, "json") },
          { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
        ]}
      />
      {shelve.error && (
        <Dialog title="The conversation was not changed" onClose={shelve.reset}>
          <FailureNote error={shelve.error} />
        </Dialog>
      )}
      {dialog === "rename" && (
        <FormDialog
          title="Rename conversation"
          submit="Rename"
          onSubmit={(entries) => change({ title: entries.text("title") })}
          onClose={close}
        >
          <TextField label="Title" name="title" defaultValue={conversation.title} required />
        </FormDialog>
      )}
      {dialog === "move" && <MoveToProjectDialog conversation={conversation} onClose={close} />}
      {dialog === "delete" && (
        <Confirm
          title="Delete this conversation?"
          description={`“${title}” will be gone for good. The files in your box stay.`}
          action="Delete"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </li>
  );
}

function download(id: string, format: "markdown" | "json") {
  const href = inTeam(`/api/v1/conversations/${encodeURIComponent(id)}/export?format=${format}`);
  Object.assign(document.createElement("a"), { href, download: "" }).click();
}
