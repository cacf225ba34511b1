import { useInfiniteQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { clsx } from "clsx";
import { Pencil, Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { Conversation } from "../api/types";
import { Button } from "../ui/Button";
import { Confirm, FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { Menu, revealedByRow } from "../ui/Menu";
import { about, conversationsQuery, titleOf } from "./queries";

export function ConversationList() {
  const query = useInfiniteQuery(conversationsQuery);
  return (
    <section aria-label="Conversations">
      <h2 className="px-2.5 pt-5 pb-1.5 text-xs font-medium text-muted">Conversations</h2>
      <Loaded query={query}>
        {({ pages }) => {
          const conversations = pages.flatMap((page) => page.items);
          if (conversations.length === 0) {
            return (
              <p className="px-2.5 text-sm/relaxed text-muted">
                None yet. Those you start are listed here, for you alone.
              </p>
            );
          }
          return (
            <ul className="flex flex-col gap-px">
              {conversations.map((conversation) => (
                <Row key={conversation.id} conversation={conversation} />
              ))}
            </ul>
          );
        }}
      </Loaded>
      {query.hasNextPage && (
        <Button
          tone="quiet"
          className="w-full"
          busy={query.isFetchingNextPage}
          onClick={() => void query.fetchNextPage()}
        >
          Show older
        </Button>
      )}
    </section>
  );
}

function Row({ conversation }: { conversation: Conversation }) {
  const { id, running } = conversation;
  const title = titleOf(conversation);
  const current = useParams({ strict: false, select: (params) => params.conversation === id });
  const navigate = useNavigate();
  const [dialog, setDialog] = useState<"rename" | "delete">();
  const close = () => setDialog(undefined);

  async function rename(entries: Entries) {
    await api.PATCH("/api/v1/conversations/{conversation}", {
      ...about(id),
      body: { title: entries.text("title") },
    });
    await refresh("conversations");
  }

  async function remove() {
    await api.DELETE("/api/v1/conversations/{conversation}", about(id));
    if (current) await navigate({ to: "/", replace: true });
    await refresh("conversations");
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
        <span className="truncate">{title}</span>
      </Link>
      <Menu
        label={`Actions for ${title}`}
        className={revealedByRow}
        actions={[
          { label: "Rename", icon: Pencil, run: () => setDialog("rename") },
          { label: "Delete", icon: Trash2, destroys: true, run: () => setDialog("delete") },
        ]}
      />
      {dialog === "rename" && (
        <FormDialog title="Rename conversation" submit="Rename" onSubmit={rename} onClose={close}>
          <TextField label="Title" name="title" defaultValue={conversation.title} required />
        </FormDialog>
      )}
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
