import { Link2Off } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { IconButton } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { facts, formatAgo, formatUntil } from "../ui/format";
import { Row } from "../ui/layout";
import type { Share } from "./queries";

const audienceOf = ({ anyone, people }: Share) =>
  anyone ? "Anyone with the link" : people.join(", ") || "Nobody any more";

function subjectOf({ kind, title, agent }: Share) {
  if (kind === "screen") return `The screen of ${agent}`;
  return title !== null && title !== "" ? title : `A conversation with ${agent}`;
}

interface ShareRowProps {
  share: Share;
  /** Among the shares of one thing, a row goes by whom it is for. */
  by: "subject" | "audience";
  withMember?: boolean;
}

export function ShareRow({ share, by, withMember }: ShareRowProps) {
  const { id, kind, member, live, with_work, opened_at, expires_at } = share;
  const [asking, setAsking] = useState(false);
  const title = by === "subject" ? subjectOf(share) : audienceOf(share);

  async function revoke() {
    await api.DELETE("/api/v1/shares/{share}", { params: { path: { share: id } } });
    await refresh("shares");
  }

  return (
    <Row
      title={title}
      badges={[kind === "conversation" && live && "Live", with_work && { text: "With work", tone: "plain" }]}
      detail={facts(
        withMember && `By ${member}`,
        by === "subject" && audienceOf(share),
        `Ends ${formatUntil(expires_at)}`,
        opened_at ? `Opened ${formatAgo(opened_at)}` : "Not opened yet",
      )}
    >
      <IconButton icon={Link2Off} label={`Revoke ${title}`} onClick={() => setAsking(true)} />
      {asking && (
        <Confirm
          title="Revoke this link?"
          description="It stops working at once, and whoever has it open is cut off."
          action="Revoke"
          onConfirm={revoke}
          onClose={() => setAsking(false)}
        />
      )}
    </Row>
  );
}
