import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { TriangleAlert } from "lucide-react";

import { useMe } from "../account/session";
import { awaitsConfirmation, statusQuery } from "./queries";

/** For the operator, on every page, for as long as backups need them. */
export function BackupReminder() {
  const { operator } = useMe();
  const { data: status } = useQuery({ ...statusQuery, enabled: operator });
  if (!operator || !status || !(status.alert || awaitsConfirmation(status))) return null;
  return (
    <Link
      to="/settings/$section"
      params={{ section: "backups" }}
      className="mx-2 flex h-9 shrink-0 items-center gap-2.5 rounded-lg bg-warning-wash px-2.5 text-sm pointer-coarse:h-11"
    >
      <TriangleAlert className="text-warning" />
      {status.alert ? "The last backup failed" : "Keep the recovery key"}
    </Link>
  );
}
