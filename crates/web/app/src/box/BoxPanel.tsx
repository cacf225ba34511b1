import { clsx } from "clsx";
import { FolderOpen, History, Monitor, MonitorPlay, SquareTerminal, X } from "lucide-react";
import { Suspense, useEffect, useRef, useState } from "react";

import { CurrentApprovals } from "../approvals/CurrentApprovals";
import { Button, IconButton } from "../ui/Button";
import { Loading } from "../ui/Loaded";
import { onUse } from "../ui/onUse";
import { Segments } from "../ui/Segments";

const Files = onUse(() => import("./Files"), "OwnFiles");
const Terminal = onUse(() => import("./Terminal"), "Terminal");
const Screen = onUse(() => import("../screen/Screen"), "Screen");
const Previews = onUse(() => import("../previews/Previews"), "BoxPreviews");
const Checkpoints = onUse(() => import("../checkpoints/Checkpoints"), "BoxCheckpoints");

const views = [
  { value: "files", label: "Files", icon: FolderOpen, Content: Files },
  { value: "terminal", label: "Terminal", icon: SquareTerminal, Content: Terminal },
  { value: "screen", label: "Screen", icon: Monitor, Content: Screen },
  { value: "previews", label: "Previews", icon: MonitorPlay, Content: Previews },
  { value: "checkpoints", label: "Checkpoints", icon: History, Content: Checkpoints },
] as const;

export type BoxView = (typeof views)[number]["value"];

interface ViewChoice {
  /** None while the panel is closed. */
  view: BoxView | undefined;
  onChange: (view: BoxView | undefined) => void;
}

export function BoxViewButtons({ view, onChange }: ViewChoice) {
  if (view) return null;
  // The panel has them all. Checkpoints are seldom needed, and a phone's bar has room for three.
  return views
    .filter(({ value }) => value !== "checkpoints")
    .map(({ value, label, icon }) => (
      <Button
        key={value}
        tone="quiet"
        icon={icon}
        className={clsx(value === "previews" && "max-sm:hidden")}
        onClick={() => onChange(value)}
      >
        <span className="@max-2xl/bar:sr-only">{label}</span>
      </Button>
    ));
}

export function BoxPanel({ agent, view, onChange }: ViewChoice & { agent: string }) {
  // A view that has been opened is only hidden afterwards, so that its shell or upload goes on.
  const [opened, setOpened] = useState<BoxView[]>([]);
  if (view && !opened.includes(view)) setOpened([...opened, view]);

  // The button that opened the panel is gone, and the focus would be lost with it.
  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    if (view && document.activeElement === document.body) panel.current?.focus();
  }, [view]);

  return (
    <aside
      ref={panel}
      tabIndex={-1}
      aria-label={`Your box with ${agent}`}
      hidden={!view}
      className={clsx(
        "relative flex min-w-0 animate-from-right flex-col outline-none max-lg:grow lg:border-l",
        view === "screen" ? "lg:w-[58%] lg:max-w-[82rem]" : "lg:w-[44%] lg:max-w-2xl",
      )}
    >
      <header className="@container/segments flex h-14 shrink-0 items-center gap-3 px-3">
        <Segments label="View" options={views} value={view} onChange={onChange} />
        {/* On a narrow screen the panel is the page. */}
        <h1 className="sr-only lg:hidden">Your box with {agent}</h1>
        <p aria-hidden className="grow basis-0 truncate text-right text-xs text-muted @max-[25rem]:invisible">
          With {agent}
        </p>
        <IconButton icon={X} label="Close panel" onClick={() => onChange(undefined)} />
      </header>
      {/* On a narrow screen the panel hides the conversation, and its cards with it. */}
      {(view === "files" || view === "screen") && (
        <div className="contents lg:hidden">
          <CurrentApprovals agent={agent} className="mx-3 mb-2 max-h-3/5 shrink-0 overflow-y-auto" />
        </div>
      )}
      {views
        .filter(({ value }) => opened.includes(value))
        .map(({ value, Content }) => (
          <div key={value} hidden={view !== value} className="flex min-h-0 grow flex-col">
            <Suspense fallback={<Loading />}>
              <Content agent={agent} visible={view === value} />
            </Suspense>
          </div>
        ))}
    </aside>
  );
}
