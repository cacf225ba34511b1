import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";

import { api, bodyOf } from "../api/client";
import { inTeam } from "../api/team";
import { buttonStyle } from "../ui/Button";
import { formatMoment, plural } from "../ui/format";
import { Row } from "../ui/layout";

const POLL_MS = 2_000;

export function ExportRow() {
  // The browser does the download and tells nothing of it, so the server is asked until a later export has ended.
  const [asked, setAsked] = useState<{ after: string | null }>();
  const { data: last } = useQuery({
    queryKey: ["last export"],
    queryFn: () => bodyOf(api.GET("/api/v1/me/export/last")),
    refetchInterval: ({ state }) =>
      asked && asked.after === (state.data?.ended_at ?? null) ? POLL_MS : false,
  });
  const detail = (
    <>
      <p>Your conversations, memory, skills and all files in your boxes, as a zip.</p>
      {last?.ended_at && last.not_whole_count > 0 && (
        <p role="alert" className="mt-1 text-warning">
          Your export of {formatMoment(last.ended_at)} is incomplete: {plural(last.not_whole_count, "item")}{" "}
          could not be read. INCOMPLETE.txt in the zip says what, and why.
        </p>
      )}
    </>
  );
  return (
    <Row title="Your data" detail={detail}>
      <a
        download
        href={inTeam("/api/v1/me/export")}
        onClick={() => setAsked({ after: last?.ended_at ?? null })}
        className={buttonStyle("plain")}
      >
        <Download />
        Export
      </a>
    </Row>
  );
}
