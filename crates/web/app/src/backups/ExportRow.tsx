import { Download } from "lucide-react";

import { inTeam } from "../api/team";
import { Row } from "../settings/layout";
import { buttonStyle } from "../ui/Button";

export function ExportRow() {
  return (
    <Row title="Your data" detail="Your conversations, memory, skills and all files in your boxes, as a zip.">
      <a download href={inTeam("/api/v1/me/export")} className={buttonStyle("plain")}>
        <Download />
        Export
      </a>
    </Row>
  );
}
