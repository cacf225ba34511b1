import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { Lock, UserPlus } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { allOf, api } from "../api/client";
import { MemberField } from "../orgs/MemberField";
import { Button } from "../ui/Button";
import { Confirm, FormDialog } from "../ui/Dialog";
import { TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { inRoom, type Room } from "./queries";

const MEMBER = "/api/v1/rooms/{room}/members/{member}";
const BOXES_STOP = "The room’s boxes stop, which ends every turn, terminal and preview in them.";

/** Who sees the room: all of the team, or its own members. */
export function Isolation({ room }: { room: Room }) {
  return room.isolated ? <Members room={room} /> : <Shared room={room} />;
}

function Shared({ room }: { room: Room }) {
  const [asking, setAsking] = useState(false);

  async function isolate(entries: Entries) {
    const body = { members: entries.words("members") };
    await api.POST("/api/v1/rooms/{room}/isolate", { ...inRoom(room), body });
    await refresh("rooms", "threads", "previews");
  }

  return (
    <Section
      title="Who sees it"
      lead={
        "Every member and agent of the team. An isolated room has members and boxes of its own." +
        (room.removable ? "" : " An admin can isolate it, and so can whoever made it.")
      }
      action={
        room.removable && (
          <Button icon={Lock} onClick={() => setAsking(true)}>
            Isolate
          </Button>
        )
      }
    >
      {asking && (
        <FormDialog
          title={`Isolate ${room.slug}?`}
          description={`It stays at ${room.path}, in boxes of its own, and only its members see it. This cannot be undone.`}
          submit="Isolate"
          tone="danger"
          onSubmit={isolate}
          onClose={() => setAsking(false)}
        >
          <TextField
            label="Other members"
            name="members"
            autoComplete="off"
            hint="Names, with commas or spaces between them. You can add more later."
            {...verbatim}
          />
          <Note tone="warning">
            The team’s boxes stop while the folder is copied. That ends the turns, terminals and previews in
            all of its rooms.
          </Note>
        </FormDialog>
      )}
    </Section>
  );
}

function Members({ room: { slug: room } }: { room: Room }) {
  const me = useMe();
  const mayChange = atLeast(me, "member");
  const navigate = useNavigate();
  const [dialog, setDialog] = useState<"add" | "leave">();
  const members = useQuery({
    queryKey: ["room-members", room],
    queryFn: () =>
      allOf((query) => api.GET("/api/v1/rooms/{room}/members", { params: { path: { room }, query } })),
  });
  const about = (member: string) => ({ params: { path: { room, member } } });
  const changed = () => refresh("room-members");

  async function leave() {
    await api.DELETE(MEMBER, about(me.name));
    await navigate({ to: "/rooms", replace: true });
    await refresh("rooms");
  }

  return (
    <Section
      title="Members"
      lead="This room is isolated. Only these people see it, and the team’s boxes do not have its folder."
      action={
        mayChange && (
          <Button icon={UserPlus} onClick={() => setDialog("add")}>
            Add member
          </Button>
        )
      }
    >
      <Loaded query={members}>
        {(all) => (
          <Rows>
            {all.map(({ name, role, status }) => (
              <Row
                key={name}
                title={name}
                badges={[
                  name === me.name && "you",
                  status === "suspended" && { text: status, tone: "plain" },
                ]}
                detail={role === "viewer" ? "Reads its chats" : "Works in it, and can add members"}
              >
                {name === me.name && <Button onClick={() => setDialog("leave")}>Leave</Button>}
                {name !== me.name && mayChange && (
                  <RemoveButton
                    subject={name}
                    consequence={BOXES_STOP}
                    onRemove={() => api.DELETE(MEMBER, about(name)).then(changed)}
                  />
                )}
              </Row>
            ))}
          </Rows>
        )}
      </Loaded>
      {dialog === "add" && (
        <FormDialog
          title="Add a member"
          description="They get all that has been said and made here."
          submit="Add"
          onSubmit={(entries) => api.PUT(MEMBER, about(entries.text("name"))).then(changed)}
          onClose={() => setDialog(undefined)}
        >
          <MemberField label="Name" name="name" required />
        </FormDialog>
      )}
      {dialog === "leave" && (
        <Confirm
          title={`Leave ${room}?`}
          description={`Only one of its members can add you again. ${BOXES_STOP}`}
          action="Leave"
          onConfirm={leave}
          onClose={() => setDialog(undefined)}
        />
      )}
    </Section>
  );
}
