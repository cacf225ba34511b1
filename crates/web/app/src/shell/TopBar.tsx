import * as Radix from "@radix-ui/react-dialog";
import { clsx } from "clsx";
import { Menu } from "lucide-react";
import { type ReactNode, useState } from "react";

import { useApprovalCount } from "../approvals/pending";
import { useTitle } from "../browser/title";
import { useUnreadCount } from "../inbox/queries";
import { IconButton } from "../ui/Button";
import { Sidebar } from "./Sidebar";

interface TopBarProps {
  title: string;
  /** The browser tab's, where several pages share `title`. */
  tabTitle?: string;
  detail?: string;
  children?: ReactNode;
}

export function TopBar({ title, tabTitle = title, detail, children }: TopBarProps) {
  // A new approval is in both counts.
  const waiting = Math.max(useApprovalCount(), useUnreadCount());
  useTitle(waiting > 0 ? `(${waiting}) ${tabTitle}` : tabTitle);
  return (
    <header className="@container/bar relative flex h-14 shrink-0 items-center gap-1 px-2 max-sm:gap-0 max-sm:[&>button]:px-2 md:pr-3 md:pl-5">
      <Drawer marked={waiting > 0} />
      <div className="flex min-w-0 grow items-baseline gap-2.5 text-sm">
        <h1 className="truncate font-medium">{title}</h1>
        {detail && (
          <span className="max-w-1/3 shrink-0 truncate pr-2 text-muted @max-md/bar:hidden">{detail}</span>
        )}
      </div>
      {children}
    </header>
  );
}

const dotStyle =
  "relative after:absolute after:top-1.5 after:right-1.5 after:size-2 after:rounded-full after:bg-accent";

/** The sidebar on a narrow screen. It is `marked` while something in it waits. */
function Drawer({ marked }: { marked: boolean }) {
  const [open, setOpen] = useState(false);
  return (
    <Radix.Root open={open} onOpenChange={setOpen}>
      <Radix.Trigger asChild>
        <IconButton icon={Menu} label="Open menu" className={clsx("md:hidden", marked && dotStyle)} />
      </Radix.Trigger>
      <Radix.Portal>
        <Radix.Overlay className="fixed inset-0 z-30 animate-appear bg-scrim" />
        <Radix.Content
          aria-describedby={undefined}
          className="fixed inset-y-0 left-0 z-30 w-76 max-w-[85vw] animate-from-left shadow-float outline-none"
          onClick={({ target }) => target instanceof Element && target.closest("a") && setOpen(false)}
        >
          <Radix.Title className="sr-only">Menu</Radix.Title>
          <Sidebar />
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
