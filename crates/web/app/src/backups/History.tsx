import { useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { DatabaseBackup } from "lucide-react";
import { useEffect } from "react";

import { cache, refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import type { Backup } from "../api/types";
import { byCursor, PagedRows } from "../records/PagedRows";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { facts, formatBytes, formatMoment, plural } from "../ui/format";
import { type Badge, Row, Section } from "../ui/layout";
import { statusQuery } from "./queries";

const RUNNING_MS = 1_000;
const IDLE_MS = 5_000;

const badges: Record<Backup["state"], Badge> = {
  running: { text: "Running", tone: "plain" },
  whole: "Whole",
  incomplete: { text: "Incomplete", tone: "warning" },
  failed: { text: "Failed", tone: "danger" },
};

export function History() {
  const query = useInfiniteQuery({
    ...byCursor,
    queryKey: ["backups", "list"],
    queryFn: ({ pageParam: cursor }) => bodyOf(api.GET("/api/v1/backups", { params: { query: { cursor } } })),
    refetchInterval: ({ state }) =>
      state.data?.pages[0]?.items[0]?.state === "running" ? RUNNING_MS : IDLE_MS,
  });
  const endedAt = query.data?.pages[0]?.items[0]?.ended_at;
  useEffect(() => {
    if (endedAt) void cache.invalidateQueries({ queryKey: statusQuery.queryKey });
  }, [endedAt]);
  const starting = useMutation({
    mutationFn: () => api.POST("/api/v1/backups"),
    onSuccess: () => refresh("backups"),
  });

  const empty = (
    <Empty icon={DatabaseBackup} title="No backup yet">
      Set a schedule, or run <code>rowhouse backup FILE</code> to keep one on another machine.
    </Empty>
  );
  const start = (
    <Button icon={DatabaseBackup} busy={starting.isPending} onClick={() => starting.mutate()}>
      Back up now
    </Button>
  );
  return (
    <Section
      title="Recent backups"
      lead={
        <>
          Put one back with <code>rowhouse restore FILE --data DIR</code>.
        </>
      }
      action={start}
    >
      <FailureNote error={starting.error} />
      <PagedRows query={query} empty={empty}>
        {(backup) => <BackupRow key={backup.started_at} backup={backup} />}
      </PagedRows>
    </Section>
  );
}

function BackupRow({ backup }: { backup: Backup }) {
  const { state, homes, homes_done: done, cause, remedy } = backup;
  const count = state === "running" ? `${done} of ${plural(homes, "home")}` : plural(done, "home");
  const detail = (
    <>
      {state !== "failed" && (
        <p>{facts(formatBytes(backup.size_bytes), count, backup.file ?? "Downloaded")}</p>
      )}
      {cause && <p>{`${cause} ${remedy}`}</p>}
    </>
  );
  return <Row title={formatMoment(backup.started_at)} badges={[badges[state]]} detail={detail} />;
}
