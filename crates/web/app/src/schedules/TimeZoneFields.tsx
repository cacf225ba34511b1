import { useMutation } from "@tanstack/react-query";

import { FailureNote } from "../ui/FailureNote";
import { Select } from "../ui/Field";
import { Row } from "../ui/layout";
import { setTimeZone, useTimeZone } from "./timeZone";

/** A browser lists only one name of each zone, so `chosen` may be another. */
export function ZoneOptions({ chosen }: { chosen: string }) {
  const zones = [...new Set([chosen, "UTC", ...Intl.supportedValuesOf("timeZone")])].sort();
  return zones.map((zone) => <option key={zone}>{zone}</option>);
}

export function TimeZoneRow() {
  const saved = useTimeZone();
  const saving = useMutation({ mutationFn: setTimeZone });
  const zone = saving.isPending ? saving.variables : saved;
  const detail = saving.error ? <FailureNote error={saving.error} /> : "For new schedules and reminders.";
  return (
    <Row title="Time zone" detail={detail}>
      <Select
        aria-label="Your time zone"
        className="w-44 shrink-0"
        value={zone}
        onChange={(event) => saving.mutate(event.target.value)}
      >
        <ZoneOptions chosen={zone} />
      </Select>
    </Row>
  );
}
