import { useInfiniteQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Archive, Hash, Lock, Plus } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { HaltButton } from "../chats/Halting";
import { Unread } from "../chats/Unread";
import { PagedRows } from "../records/PagedRows";
import { Sheet } from "../shell/Sheet";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { facts, plural } from "../ui/format";
import { Row, Section } from "../ui/layout";
import { Segments } from "../ui/Segments";
import { type Room, roomPagesQuery } from "./queries";
import { DeleteRoomButton, NewRoomDialog } from "./RoomDialogs";

const shelves = [
  { value: false, label: "In use" },
  { value: true, label: "Archived" },
];

export function RoomsPage() {
  const mayWork = atLeast(useMe(), "member");
  const [archived, setArchived] = useState(false);
  const [adding, setAdding] = useState(false);
  const rooms = useInfiniteQuery(roomPagesQuery(archived));
  const empty = archived ? (
    <Empty icon={Archive} title="No archived rooms">
      A room that you archive in its settings is kept here.
    </Empty>
  ) : (
    <Empty icon={Hash} title="No rooms yet">
      {mayWork ? "Make one, empty or from a git repository." : "A member of the team can make one."}
    </Empty>
  );
  return (
    <Sheet roomy title="Rooms">
      <Section
        title="Your team’s rooms"
        lead="Each is a shared folder and a chat, in which people and agents work together."
        action={
          <div className="flex flex-wrap items-center gap-2">
            <HaltButton />
            {mayWork && (
              <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
                New room
              </Button>
            )}
          </div>
        }
      >
        <Segments label="Show" options={shelves} value={archived} onChange={setArchived} />
        <PagedRows query={rooms} empty={empty} more="Show more">
          {(room) => <RoomRow key={room.id} room={room} />}
        </PagedRows>
      </Section>
      {adding && <NewRoomDialog onClose={() => setAdding(false)} />}
    </Sheet>
  );
}

function RoomRow({ room }: { room: Room }) {
  const { slug, isolated, origin, threads } = room;
  if (!room.readable) {
    return (
      <Row
        title={slug}
        before={<Lock className="mr-1 text-muted" />}
        detail="Isolated, and you are not in it"
      >
        <DeleteRoomButton room={room} />
      </Row>
    );
  }
  const Icon = isolated ? Lock : Hash;
  return (
    <li aria-label={slug}>
      <Link
        to="/rooms/$room"
        params={{ room: slug }}
        className="flex items-center gap-3 px-4 py-3 wrap-anywhere hover:bg-wash"
      >
        <Icon className="text-muted" />
        <span className="min-w-0">
          <span className="block text-sm font-medium">{slug}</span>
          <span className="text-[0.8125rem]/normal text-muted">
            {facts(isolated && "Isolated", plural(threads, "thread"), origin)}
          </span>
        </span>
        <Unread room={slug} />
      </Link>
    </li>
  );
}
