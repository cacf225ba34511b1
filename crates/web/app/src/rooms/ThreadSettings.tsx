import { useQuery } from "@tanstack/react-query";
import { useNavigate, useSearch } from "@tanstack/react-router";
import { FolderInput, Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { ThreadActions } from "../chats/ThreadActions";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Checkbox, SelectField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { Column } from "./Column";
import { allRoomsQuery, inThread, type Room, type Thread } from "./queries";
import type { TabProps } from "./tabs";

export function ThreadSettings({ room, thread, mayWork }: TabProps) {
  const { from } = useSearch({ strict: false });
  const [dialog, setDialog] = useState<"move" | "delete">();
  const close = () => setDialog(undefined);
  if (!thread) return null;
  const repositoryRoom = thread.repository?.split("/")[2];
  return (
    <Column>
      {mayWork && (
        <Section
          title="Share what happened"
          lead="A room’s agents know nothing of its threads. None of these touches a file."
        >
          {from && <Note tone="good">The thread has moved here from {from}, with all its work.</Note>}
          <ThreadActions room={room.slug} thread={thread.name} from={from ?? repositoryRoom} />
        </Section>
      )}
      <Section title="This thread">
        <Rows>
          <Row title="Folder" detail={thread.path} />
          <Row
            title="Branch"
            detail={thread.branch ?? "It is made when the thread’s files are first needed."}
          />
          <Row title="Repository" detail={thread.repository ?? "A clone of its own"} />
        </Rows>
        {mayWork && (
          <div className="flex flex-wrap gap-2">
            <Button icon={FolderInput} onClick={() => setDialog("move")}>
              Move to another room
            </Button>
            <Button icon={Trash2} onClick={() => setDialog("delete")}>
              Delete
            </Button>
          </div>
        )}
      </Section>
      {dialog === "move" && <MoveDialog room={room} thread={thread} onClose={close} />}
      {dialog === "delete" && <DeleteDialog thread={thread} onClose={close} />}
    </Column>
  );
}

function MoveDialog({ room, thread, onClose }: { room: Room; thread: Thread; onClose: () => void }) {
  const rooms = useQuery(allRoomsQuery);
  const [chosen, setChosen] = useState("");
  const navigate = useNavigate();
  const others = rooms.data?.filter(({ id, readable }) => readable && id !== room.id) ?? [];
  const target = others.find(({ slug }) => slug === chosen);

  async function move(entries: Entries) {
    const body = { to: entries.text("to") };
    const moved = await bodyOf(
      api.POST("/api/v1/rooms/{room}/threads/{thread}/move", { ...inThread(thread), body }),
    );
    await navigate({
      to: "/rooms/$room/threads/$thread",
      params: { room: moved.room, thread: moved.name },
      search: { tab: "settings", from: room.slug },
      replace: true,
    });
    await refresh("threads", "rooms", "files");
  }

  return (
    <FormDialog
      title={`Move ${thread.name}`}
      description="Its folder moves, with all that is uncommitted, and so does its chat."
      submit="Move"
      onSubmit={move}
      onClose={onClose}
    >
      <Loaded query={rooms}>
        {() => (
          <SelectField
            label="Room"
            name="to"
            required
            value={chosen}
            onChange={({ target }) => setChosen(target.value)}
            hint={others.length === 0 && "There is no other room yet."}
          >
            <option value="">Choose a room</option>
            {others.map(({ slug }) => (
              <option key={slug}>{slug}</option>
            ))}
          </SelectField>
        )}
      </Loaded>
      {target && (room.isolated || target.isolated) && (
        <Note tone="warning">
          It becomes a clone of its own. All who see {target.slug} get its files, its branch’s whole history,
          its chat, and all that its agents did and read for it. Close any editor in it first.
        </Note>
      )}
    </FormDialog>
  );
}

function DeleteDialog({ thread, onClose }: { thread: Thread; onClose: () => void }) {
  const navigate = useNavigate();

  async function remove(entries: Entries) {
    const params = { ...inThread(thread).params, query: { force: entries.list("force").length > 0 } };
    await api.DELETE("/api/v1/rooms/{room}/threads/{thread}", { params });
    await navigate({
      to: "/rooms/$room",
      params: { room: thread.room },
      search: { tab: "threads" },
      replace: true,
    });
    await refresh("threads", "rooms", "files");
  }

  return (
    <FormDialog
      title={`Delete ${thread.name}?`}
      description={
        thread.repository
          ? "Its folder and its chat will be gone for good. Its branch stays in the repository."
          : "Its folder and its chat will be gone for good, and so will every commit that has not been pushed."
      }
      submit="Delete"
      tone="danger"
      onSubmit={remove}
      onClose={onClose}
    >
      <Checkbox name="force" label="Force it, even if work is lost" />
    </FormDialog>
  );
}
