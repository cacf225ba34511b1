import { useMutation, useQuery } from "@tanstack/react-query";
import { Archive, ArchiveRestore, Pencil, Plus } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api } from "../api/client";
import { RoomAgents } from "../chats/RoomAgents";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { TextAreaField } from "../ui/Field";
import { Foreign } from "../ui/Foreign";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Column } from "./Column";
import { Isolation } from "./Isolation";
import { inRoom, repositoriesQuery, type Room } from "./queries";
import { CloneDialog, DeleteRoomButton, RenameRoomDialog } from "./RoomDialogs";
import type { TabProps } from "./tabs";

export function RoomSettings({ room, mayWork, visible }: TabProps) {
  const isMember = atLeast(useMe(), "member");
  return (
    <Column>
      <Instructions room={room} editable={mayWork} />
      <RoomAgents room={room.slug} />
      {mayWork && <Repositories room={room} visible={visible} />}
      <Isolation room={room} />
      {isMember && <Keeping room={room} />}
    </Column>
  );
}

async function change(room: Room, body: { instructions?: string; archived?: boolean }) {
  await api.PATCH("/api/v1/rooms/{room}", { ...inRoom(room), body });
  await refresh("rooms");
}

function Instructions({ room, editable }: { room: Room; editable: boolean }) {
  const [editing, setEditing] = useState(false);
  return (
    <Section
      title="Pinned instructions"
      lead="Agents are told this in every turn, in the room and in its threads."
      action={
        editable && (
          <Button icon={Pencil} onClick={() => setEditing(true)}>
            Edit
          </Button>
        )
      }
    >
      <p className="rounded-xl bg-wash px-4 py-3 text-sm/relaxed wrap-anywhere whitespace-pre-wrap">
        {room.instructions ? (
          <Foreign text={room.instructions} />
        ) : (
          <span className="text-muted">None yet.</span>
        )}
      </p>
      {editing && (
        <FormDialog
          wide
          title="Pinned instructions"
          submit="Save"
          onSubmit={(entries) => change(room, { instructions: entries.text("instructions") })}
          onClose={() => setEditing(false)}
        >
          <TextAreaField
            label="Instructions"
            name="instructions"
            rows={10}
            defaultValue={room.instructions}
          />
        </FormDialog>
      )}
    </Section>
  );
}

function Repositories({ room, visible }: { room: Room; visible: boolean }) {
  const repositories = useQuery({ ...repositoriesQuery(room.slug), enabled: visible });
  const [cloning, setCloning] = useState(false);
  const empty = (
    <p className="p-4 text-sm text-muted">None is left. Clone one, or run git init in the room.</p>
  );
  return (
    <Section
      title="Repositories"
      lead="A thread can branch from any of them."
      action={
        <Button icon={Plus} onClick={() => setCloning(true)}>
          Clone another
        </Button>
      }
    >
      <Loaded query={repositories} label="Opening the workbench…">
        {(all) => (
          <Rows empty={empty}>
            {all.map(({ path, branch }) => (
              <Row
                key={path}
                title={path}
                detail={branch ? <Foreign text={`On ${branch}`} /> : "On no branch"}
              />
            ))}
          </Rows>
        )}
      </Loaded>
      {cloning && <CloneDialog room={room} onClose={() => setCloning(false)} />}
    </Section>
  );
}

function Keeping({ room }: { room: Room }) {
  const [renaming, setRenaming] = useState(false);
  const archiving = useMutation({ mutationFn: () => change(room, { archived: !room.archived }) });
  return (
    <Section title="This room" lead="An archived room keeps its folder and its chats, and can only be read.">
      <div className="flex flex-wrap gap-2">
        {!room.archived && (
          <Button icon={Pencil} onClick={() => setRenaming(true)}>
            Rename
          </Button>
        )}
        <Button
          icon={room.archived ? ArchiveRestore : Archive}
          busy={archiving.isPending}
          onClick={() => archiving.mutate()}
        >
          {room.archived ? "Bring back" : "Archive"}
        </Button>
        {room.removable && <DeleteRoomButton room={room} />}
      </div>
      <FailureNote error={archiving.error} />
      {renaming && <RenameRoomDialog room={room} onClose={() => setRenaming(false)} />}
    </Section>
  );
}
