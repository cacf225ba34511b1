// What a box uses, in words.
import type { BoxInfo } from "../api/types";
import { facts, formatAgo, formatBytes } from "../ui/format";
import type { Badge } from "../ui/layout";

const NEARLY_FULL = 0.9;

const UNUSED = { running: "Idle", hibernated: "Hibernated", stopped: "Stopped" };

export function describeUse(box: BoxInfo): string {
  const { busy, started_at, cpu_seconds: cpu, memory_bytes: memory, disk_bytes: disk } = box;
  const quota = box.disk_quota_bytes === null ? "" : ` of ${formatBytes(box.disk_quota_bytes)}`;
  return facts(
    box.kind === "rooms" ? "All of /rooms" : busy ? "In use" : UNUSED[box.state],
    started_at && `started ${formatAgo(started_at)}`,
    cpu !== null && `${cpu < 120 ? `${cpu.toFixed(1)} s` : `${Math.round(cpu / 60)} min`} of CPU`,
    memory !== null && `${formatBytes(memory)} of memory`,
    disk !== null && `${formatBytes(disk)}${quota} on disk`,
  );
}

export function diskBadge({ disk_bytes: used, disk_quota_bytes: quota }: BoxInfo): Badge | false {
  if (used === null || quota === null || used < quota * NEARLY_FULL) return false;
  return used > quota ? { text: "Over its quota", tone: "danger" } : { text: "Nearly full", tone: "warning" };
}
