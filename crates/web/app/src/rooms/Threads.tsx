import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { GitBranch, Plus } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Unread } from "../chats/Unread";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { SelectField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { facts, formatAgo } from "../ui/format";
import { Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Column } from "./Column";
import { inRoom, label, repositoriesQuery, type Room, threadsQuery } from "./queries";
import type { TabProps } from "./tabs";

export function Threads({ room, mayWork }: TabProps) {
  const threads = useQuery({ ...threadsQuery(room.slug), staleTime: 0 });
  const [adding, setAdding] = useState(false);
  const empty = (
    <Empty icon={GitBranch} title="No threads yet">
      Start one to try something without disturbing the room’s files.
    </Empty>
  );
  return (
    <Column>
      <Section
        title="Threads"
        lead="Each has a folder on a branch of its own, and a side chat."
        action={
          mayWork && (
            <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
              New thread
            </Button>
          )
        }
      >
        <Loaded query={threads}>
          {(all) => (
            <Rows empty={empty}>
              {all.map(({ id, name, repository, created_at }) => (
                <li key={id} aria-label={name}>
                  <Link
                    to="/rooms/$room/threads/$thread"
                    params={{ room: room.slug, thread: name }}
                    className="flex items-center gap-3 px-4 py-3 wrap-anywhere hover:bg-wash"
                  >
                    <GitBranch className="text-muted" />
                    <span className="min-w-0">
                      <span className="block text-sm font-medium">{name}</span>
                      <span className="text-[0.8125rem]/normal text-muted">
                        {facts(
                          repository ? `A branch of ${repository}` : "A clone of its own",
                          formatAgo(created_at),
                        )}
                      </span>
                    </span>
                    <Unread room={room.slug} thread={name} />
                  </Link>
                </li>
              ))}
            </Rows>
          )}
        </Loaded>
      </Section>
      {adding && <NewThreadDialog room={room} onClose={() => setAdding(false)} />}
    </Column>
  );
}

function NewThreadDialog({ room, onClose }: { room: Room; onClose: () => void }) {
  const { data: repositories = [] } = useQuery(repositoriesQuery(room.slug));
  const navigate = useNavigate();

  async function create(entries: Entries) {
    const body = { name: entries.text("name"), repository: entries.text("repository") || undefined };
    const { name } = await bodyOf(api.POST("/api/v1/rooms/{room}/threads", { ...inRoom(room), body }));
    await refresh("threads", "rooms");
    await navigate({ to: "/rooms/$room/threads/$thread", params: { room: room.slug, thread: name } });
  }

  return (
    <FormDialog title="New thread" submit="Start thread" onSubmit={create} onClose={onClose}>
      <TextField
        label="Name"
        name="name"
        hint="Lower-case letters, digits and hyphens. It names the folder and the branch."
        autoComplete="off"
        required
        {...label}
        {...verbatim}
      />
      {repositories.some(({ folder }) => folder) && (
        <SelectField label="Repository" name="repository">
          {repositories.map(({ folder, path }) => (
            <option key={path} value={folder}>
              {path}
            </option>
          ))}
        </SelectField>
      )}
    </FormDialog>
  );
}
