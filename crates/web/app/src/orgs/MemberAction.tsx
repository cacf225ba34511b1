import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { Failure } from "../api/failure";
import { TEAM_HEADER } from "../api/team";
import type { Member, Role } from "../api/types";
import { FormDialog } from "../ui/Dialog";
import type { Entries } from "../ui/Form";
import { plural } from "../ui/format";
import { RoleField } from "./invitations";

export type Action = "role" | "suspend" | "resume" | "remove" | "delete";

/** The options of a call about a member, in the team that their row is from. */
export function about({ id, team }: Member) {
  return { params: { path: { member: id } }, headers: { [TEAM_HEADER]: team } };
}

interface Kind {
  title: (whom: string) => string;
  description?: string;
  submit: string;
  destroys?: boolean;
  run: (member: Member, entries: Entries) => Promise<unknown>;
}

const kinds: Record<Action, Kind> = {
  role: {
    title: (whom) => `Change the role of ${whom}`,
    submit: "Save",
    run: (member, entries) =>
      api.PATCH("/api/v1/members/{member}", {
        ...about(member),
        body: { role: entries.text("role") as Role },
      }),
  },
  suspend: {
    title: (whom) => `Suspend ${whom}?`,
    description:
      "Their sessions, tokens, turns and boxes end at once, in all their teams. Their conversations and files stay, and you can let them back in.",
    submit: "Suspend",
    destroys: true,
    run: (member) => api.PUT("/api/v1/members/{member}/suspension", about(member)),
  },
  resume: {
    title: (whom) => `Let ${whom} back in?`,
    description: "They can sign in again. Their old tokens stay revoked.",
    submit: "Resume",
    run: (member) => api.DELETE("/api/v1/members/{member}/suspension", about(member)),
  },
  remove: {
    title: (whom) => `Remove ${whom}?`,
    description:
      "Their conversations and all files in their boxes in this team will be gone for good. Whoever is in no other team, or is an owner, loses their account too.",
    submit: "Remove",
    destroys: true,
    run: (member) => api.DELETE("/api/v1/members/{member}", about(member)),
  },
  delete: {
    title: (whom) => `Remove ${whom} from the org?`,
    description: "Their account, conversations and files, in all their teams, will be gone for good.",
    submit: "Remove",
    destroys: true,
    run: ({ id }) =>
      api.DELETE("/api/v1/members/{member}", {
        params: { path: { member: id }, query: { everywhere: true } },
      }),
  },
};

interface MemberActionProps {
  action: Action;
  members: Member[];
  onClose: () => void;
}

/** Does one thing to each member in turn. Those for whom it fails are named, and only they are tried again. */
export function MemberAction({ action, members, onClose }: MemberActionProps) {
  const { title, description, submit, destroys, run } = kinds[action];
  const [done, setDone] = useState<string[]>([]);
  const [only] = members.length === 1 ? members : [];

  async function runForAll(entries: Entries) {
    const failed: { name: string; failure: Failure }[] = [];
    for (const member of members.filter(({ id }) => !done.includes(id))) {
      try {
        await run(member, entries);
        setDone((ids) => [...ids, member.id]);
      } catch (error) {
        failed.push({ name: member.name, failure: Failure.from(error) });
      }
    }
    await refresh("members", "teams", "boxes");
    const first = failed[0]?.failure;
    if (!first) return;
    const names = failed.map(({ name }) => name).join(", ");
    throw only ? first : new Failure(`Not done for ${names}. ${first.message}`, first.remedy);
  }

  return (
    <FormDialog
      title={title(only?.name ?? plural(members.length, "member"))}
      description={description}
      submit={submit}
      tone={destroys ? "danger" : "primary"}
      onSubmit={runForAll}
      onClose={onClose}
    >
      {action === "role" && <RoleField initial={only?.role ?? "member"} />}
      {!only && done.length > 0 && (
        <p role="status" className="text-sm text-muted">
          {done.length} of {members.length} done
        </p>
      )}
    </FormDialog>
  );
}
