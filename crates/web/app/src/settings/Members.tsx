import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Download, Upload, UserPlus } from "lucide-react";
import { useState } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { api, bodyOf } from "../api/client";
import { inTeam } from "../api/team";
import type { Invitation, Role } from "../api/types";
import { ImportDialog } from "../orgs/ImportDialog";
import { InviteDialog, InviteLink } from "../orgs/invitations";
import { MemberList } from "../orgs/MemberList";
import { type MemberStatus, teamsQuery } from "../orgs/queries";
import { byCursor } from "../records/PagedRows";
import { Button, buttonStyle } from "../ui/Button";
import { Select } from "../ui/Field";
import { capitalise } from "../ui/format";
import { Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { MoreRows } from "../ui/MoreRows";
import { SearchField } from "../ui/SearchField";
import { Segments } from "../ui/Segments";

const roles: Role[] = ["owner", "admin", "member", "viewer"];
const statuses: MemberStatus[] = ["active", "invited", "suspended", "left", "signed_out"];
const reaches = [
  { value: false, label: "This team" },
  { value: true, label: "Whole org" },
];

export function Members() {
  const me = useMe();
  const { data: teams = [] } = useQuery(teamsQuery);
  const [q, setQ] = useState("");
  const [role, setRole] = useState<Role>();
  const [status, setStatus] = useState<MemberStatus>();
  const [all, setAll] = useState(false);
  const [dialog, setDialog] = useState<"invite" | "import">();
  const [invitation, setInvitation] = useState<Invitation>();
  const close = () => setDialog(undefined);

  const search = { q, all, ...(role && { role }), ...(status && { status }) };
  const members = useInfiniteQuery({
    queryKey: ["members", search],
    queryFn: ({ pageParam: cursor }) =>
      bodyOf(api.GET("/api/v1/members", { params: { query: { ...search, cursor } } })),
    placeholderData: keepPreviousData,
    ...byCursor,
  });
  const exportUrl = inTeam(`/api/v1/members.csv?${new URLSearchParams({ ...search, all: String(all) })}`);

  return (
    <Section
      title="Members"
      lead="Each has boxes and conversations that not even an admin can open."
      action={
        atLeast(me, "admin") && (
          <div className="flex gap-2">
            <a download href={exportUrl} className={buttonStyle("plain")}>
              <Download />
              Export
            </a>
            <Button icon={Upload} onClick={() => setDialog("import")}>
              Import
            </Button>
            <Button tone="primary" icon={UserPlus} onClick={() => setDialog("invite")}>
              Invite
            </Button>
          </div>
        )
      }
    >
      {atLeast(me, "owner") && teams.length > 1 && (
        <Segments label="Whose members" options={reaches} value={all} onChange={setAll} />
      )}
      <div className="flex flex-wrap gap-2">
        <SearchField label="Search by name" onSearch={setQ} />
        <Filter any="Any role" words={roles} onChange={setRole} />
        <Filter any="Any status" words={statuses} onChange={setStatus} />
      </div>
      <Loaded query={members}>
        {({ pages }) => (
          <>
            <MemberList members={pages.flatMap(({ items }) => items)} wholeOrg={all} />
            <MoreRows query={members} />
          </>
        )}
      </Loaded>
      {dialog === "invite" && !invitation && <InviteDialog onInvited={setInvitation} onClose={close} />}
      {dialog === "import" && <ImportDialog onClose={close} />}
      {invitation && <InviteLink invitation={invitation} onClose={() => setInvitation(undefined)} />}
    </Section>
  );
}

interface FilterProps<Word> {
  any: string;
  words: Word[];
  onChange: (word: Word | undefined) => void;
}

function Filter<Word extends string>({ any, words, onChange }: FilterProps<Word>) {
  return (
    <Select
      aria-label={any.replace("Any", "Filter by")}
      className="w-32 max-sm:grow"
      onChange={({ target }) => onChange(words.find((word) => word === target.value))}
    >
      <option value="">{any}</option>
      {words.map((word) => (
        <option key={word} value={word}>
          {capitalise(word.replace("_", " "))}
        </option>
      ))}
    </Select>
  );
}
