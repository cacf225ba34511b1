import { ShieldCheck } from "lucide-react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import type { Approval } from "../api/types";
import { MissingPage } from "../shell/DeadEnds";
import { Sheet } from "../shell/Sheet";
import { Empty } from "../ui/Empty";
import { Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { ApprovalCard } from "./ApprovalCard";
import { usePendingApprovals } from "./pending";
import { oldestFirst } from "./request";

export function ApprovalsPage() {
  const me = useMe();
  const approvals = usePendingApprovals();
  return (
    <Sheet title="Approvals">
      {atLeast(me, "member") ? (
        <Loaded query={approvals}>{(all) => <Groups all={oldestFirst(all)} member={me.name} />}</Loaded>
      ) : (
        <MissingPage />
      )}
    </Sheet>
  );
}

function Groups({ all, member }: { all: Approval[]; member: string }) {
  if (all.length === 0) {
    return (
      <Empty icon={ShieldCheck} title="Nothing to approve">
        When an agent needs your permission while you are away, its request is kept here for a week.
      </Empty>
    );
  }
  return (
    <div className="flex flex-col gap-10">
      <Group
        title="From your agents"
        lead="A request that was refused is not sent again by itself. Allow it, then ask the agent to try again."
        approvals={all.filter((approval) => approval.member === member)}
      />
      <Group
        title="From other members’ agents"
        lead="These need an admin. What you allow holds for that member only."
        approvals={all.filter((approval) => approval.member !== member)}
      />
    </div>
  );
}

function Group({ title, lead, approvals }: { title: string; lead: string; approvals: Approval[] }) {
  if (approvals.length === 0) return null;
  return (
    <Section title={title} lead={lead}>
      {approvals.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
    </Section>
  );
}
