import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import type { BackupStatus } from "../api/types";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { facts, formatAgo, formatMoment, plural } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { History } from "./History";
import { awaitsConfirmation, statusQuery } from "./queries";
import { RecoveryKeyForm } from "./RecoveryKeyForm";
import { ScheduleDialog } from "./ScheduleDialog";

const places: Record<BackupStatus["place"], string> = {
  own_folder: "The one that the server’s setting “backups” names.",
  data_folder:
    "edge/backups in the data folder, which is lost with its disk. Name another in the server’s setting “backups”.",
  nowhere: "There is none. Name one in the server’s setting “backups”.",
};

export function Backups() {
  const query = useQuery(statusQuery);
  return (
    <>
      <Section
        title="Backups"
        lead="The database, stored files and every home, encrypted. Agents go on working."
      >
        <Loaded query={query}>
          {(status) => (
            <>
              {status.alert && (
                <Note tone="warning">
                  The last backup is not whole. {status.alert.cause} {status.alert.remedy}
                </Note>
              )}
              <Rows>
                <Row
                  title="Last whole backup"
                  detail={status.succeeded_at ? formatAgo(status.succeeded_at) : "There has been none."}
                />
                <RecoveryKeyRow status={status} />
                <ScheduleRow status={status} />
                <Row title="Folder" detail={places[status.place]} />
              </Rows>
            </>
          )}
        </Loaded>
      </Section>
      <History />
    </>
  );
}

function RecoveryKeyRow({ status }: { status: BackupStatus }) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  const isAwaited = awaitsConfirmation(status);
  const isMissing = status.recovery_key === "missing";
  return (
    <Row
      title="Recovery key"
      badges={[isAwaited ? { text: "Not confirmed", tone: "warning" } : !isMissing && "Confirmed"]}
      detail={
        isMissing
          ? "The brokers have been given none."
          : "It opens the server’s own backups, and the stored secrets in any backup."
      }
    >
      {isAwaited && (
        <Button tone="primary" onClick={() => setOpen(true)}>
          Take it
        </Button>
      )}
      {open && (
        <Dialog
          wide
          title="Keep the recovery key"
          description="Keep it away from the server, such as in a password manager."
          onClose={close}
        >
          <RecoveryKeyForm
            isNew={status.recovery_key === "new"}
            aside={<Button onClick={close}>Cancel</Button>}
            onConfirmed={close}
          />
        </Dialog>
      )}
    </Row>
  );
}

function ScheduleRow({ status: { schedule, next_at: next } }: { status: BackupStatus }) {
  const [open, setOpen] = useState(false);
  const detail = schedule
    ? facts(
        `Every ${plural(schedule.every_hours, "hour")} from ${schedule.at} UTC`,
        `keeping ${schedule.keep}`,
        next && `next ${formatMoment(next)}`,
      )
    : "There is none.";
  return (
    <Row title="Schedule" detail={detail}>
      <Button onClick={() => setOpen(true)}>{schedule ? "Change" : "Set"}</Button>
      {schedule && (
        <RemoveButton
          subject="the schedule"
          consequence="The backups that it has made stay."
          onRemove={() => api.DELETE("/api/v1/backups/schedule").then(() => refresh("backups"))}
        />
      )}
      {open && <ScheduleDialog schedule={schedule} onClose={() => setOpen(false)} />}
    </Row>
  );
}
