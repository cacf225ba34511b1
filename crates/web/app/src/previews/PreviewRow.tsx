import { useMutation, useQuery } from "@tanstack/react-query";
import { ExternalLink, RotateCw, ScrollText, Square, Trash2 } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api } from "../api/client";
import { useFollowScroll } from "../conversation/useFollowScroll";
import { buttonStyle } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { Confirm, Dialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { Foreign } from "../ui/Foreign";
import { facts, formatAgo } from "../ui/format";
import { type Badge, Row } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { about, logQuery, type Preview, wayTo } from "./queries";

function badgeOf({ state, exit_code }: Preview): Badge {
  const badges = {
    running: { text: "Running", tone: "accent" },
    starting: { text: "Starting", tone: "warning" },
    asleep: { text: "Asleep", tone: "plain" },
    stopped: { text: "Stopped", tone: "plain" },
    ended: { text: `Ended with exit code ${exit_code}`, tone: "danger" },
  } as const;
  return badges[state];
}

export function PreviewRow({ preview }: { preview: Preview }) {
  const { name, url, addresses, state, command, directory, port, started_by, started_at } = preview;
  const [dialog, setDialog] = useState<"log" | "remove">();
  const close = () => setDialog(undefined);

  const acting = useMutation({
    mutationFn: (action: "restart" | "stop") =>
      api.POST(`/api/v1/previews/{preview}/${action}`, about(preview)),
    onSettled: () => refresh("previews"),
  });
  async function remove() {
    await api.DELETE("/api/v1/previews/{preview}", about(preview));
    await refresh("previews");
  }

  const detail = (
    <>
      <p className="flex items-center gap-1 text-ink">
        <span className="truncate">{url}</span>
        <CopyButton text={url} label={`Copy the address of ${name}`} />
      </p>
      <p className="line-clamp-2 font-mono text-xs">
        <Foreign text={facts(command ?? `port ${port}`, command && directory)} />
      </p>
      <p>{`Started by ${started_by}, ${formatAgo(started_at)}`}</p>
      <FailureNote error={acting.error} />
    </>
  );
  const isRestarting = acting.isPending && acting.variables === "restart";
  return (
    <Row
      title={name}
      badges={[badgeOf(isRestarting ? { ...preview, state: "starting" } : preview)]}
      detail={detail}
    >
      <a href={wayTo(addresses[0]?.at ?? "")} target="_blank" rel="noopener" className={buttonStyle("plain")}>
        <ExternalLink />
        <span className="max-sm:sr-only">Open</span>
      </a>
      <Menu
        label={`Actions for ${name}`}
        actions={[
          command !== null && { label: "Log", icon: ScrollText, run: () => setDialog("log") },
          { label: "Restart", icon: RotateCw, run: () => acting.mutate("restart") },
          state !== "stopped" && { label: "Stop", icon: Square, run: () => acting.mutate("stop") },
          { label: "Remove", icon: Trash2, destroys: true, run: () => setDialog("remove") },
        ]}
      />
      {dialog === "log" && <LogDialog preview={preview} onClose={close} />}
      {dialog === "remove" && (
        <Confirm
          title={`Remove “${name}”?`}
          description="Its server stops, and its address no longer leads anywhere. No file is deleted."
          action="Remove"
          onConfirm={remove}
          onClose={close}
        />
      )}
    </Row>
  );
}

function LogDialog({ preview, onClose }: { preview: Preview; onClose: () => void }) {
  const log = useQuery(logQuery(preview));
  return (
    <Dialog wide="page" title={`Log of “${preview.name}”`} onClose={onClose}>
      <Loaded query={log}>{({ text }) => <Output text={text} />}</Loaded>
    </Dialog>
  );
}

function Output({ text }: { text: string }) {
  const { scroller } = useFollowScroll(true);
  return (
    <div ref={scroller} role="log" tabIndex={0} className="h-[60dvh] overflow-auto rounded-xl bg-wash">
      <pre className="p-3 font-mono text-xs/relaxed wrap-anywhere whitespace-pre-wrap">
        {text || "There is nothing here. A log shows while its box is awake, and lasts until that stops."}
      </pre>
    </div>
  );
}
