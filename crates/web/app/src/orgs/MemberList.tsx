import { useMutation } from "@tanstack/react-query";
import { Link2, Shield, UserCheck, UserMinus, UserRoundX, Users } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import type { Me, Member } from "../api/types";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { Checkbox } from "../ui/Field";
import { capitalise } from "../ui/format";
import { Row, Rows } from "../ui/layout";
import { Menu } from "../ui/Menu";
import { InviteLink } from "./invitations";
import { about, type Action, MemberAction } from "./MemberAction";

function mayManage(me: Me, member: Member) {
  return atLeast(me, "admin") && atLeast(me, member.role) && !member.operator && member.id !== me.id;
}

/** The members that have been fetched, with what an admin can do to one or to several. */
export function MemberList({ members, wholeOrg }: { members: Member[]; wholeOrg: boolean }) {
  const me = useMe();
  const [ticked, setTicked] = useState<string[]>([]);
  const [task, setTask] = useState<{ action: Action; members: Member[] }>();
  const reinviting = useMutation({
    mutationFn: (member: Member) => bodyOf(api.POST("/api/v1/members/{member}/invite", about(member))),
    gcTime: 0,
  });
  const manageable = members.filter((member) => mayManage(me, member));
  const selected = manageable.filter(({ id }) => ticked.includes(id));

  function actionsFor(members: Member[]) {
    const run = (action: Action) => () => setTask({ action, members });
    const suspended = members.filter(({ status }) => status === "suspended").length;
    return [
      { label: "Change role", icon: Shield, run: run("role") },
      suspended > 0 && { label: "Resume", icon: UserCheck, run: run("resume") },
      suspended < members.length && { label: "Suspend", icon: UserRoundX, run: run("suspend") },
      { label: "Remove", icon: UserMinus, destroys: true, run: run(wholeOrg ? "delete" : "remove") },
    ];
  }

  const empty = (
    <Empty icon={Users} title="Nobody matches">
      Try a part of the name, or another role or status.
    </Empty>
  );
  return (
    <>
      <FailureNote error={reinviting.error} />
      {manageable.length > 1 && (
        <div className="-my-2 flex h-10 items-center justify-between pr-3.25 pl-4.25">
          <Checkbox
            label={selected.length > 0 ? `${selected.length} selected` : "Select all shown"}
            checked={selected.length === manageable.length}
            onChange={({ target }) => setTicked(target.checked ? manageable.map(({ id }) => id) : [])}
          />
          {selected.length > 0 && <Menu label="Actions for the selected" actions={actionsFor(selected)} />}
        </div>
      )}
      <Rows empty={empty}>
        {members.map((member) => (
          <Row
            key={member.id}
            title={member.name}
            badges={[
              member.id === me.id && "You",
              member.operator && "Operator",
              member.status === "suspended" && { text: "Suspended", tone: "warning" },
              member.status === "left" && { text: "Left", tone: "warning" },
              member.status === "signed_out" && { text: "Signed out", tone: "plain" },
            ]}
            detail={detailOf(member, wholeOrg)}
            before={
              manageable.length > 1 && (
                <input
                  type="checkbox"
                  aria-label={`Select ${member.name}`}
                  className="mr-1 size-4 shrink-0 disabled:invisible"
                  disabled={!mayManage(me, member)}
                  checked={ticked.includes(member.id)}
                  onChange={({ target }) =>
                    setTicked(
                      target.checked ? [...ticked, member.id] : ticked.filter((id) => id !== member.id),
                    )
                  }
                />
              )
            }
          >
            {mayManage(me, member) && (
              <Menu
                label={`Actions for ${member.name}`}
                actions={[
                  member.status === "invited" && {
                    label: "New invite link",
                    icon: Link2,
                    run: () => reinviting.mutate(member),
                  },
                  ...actionsFor([member]),
                ]}
              />
            )}
          </Row>
        ))}
      </Rows>
      {task && <MemberAction {...task} onClose={() => setTask(undefined)} />}
      {reinviting.data && <InviteLink invitation={reinviting.data} onClose={reinviting.reset} />}
    </>
  );
}

function detailOf({ role, team, status, cause }: Member, wholeOrg: boolean) {
  const place = wholeOrg && role !== "owner" ? ` in ${team}` : "";
  const note = status === "invited" ? "invited, has not joined yet" : cause;
  return `${capitalise(role)}${place}${note ? ` · ${note}` : ""}`;
}
