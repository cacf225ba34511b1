import { clsx } from "clsx";
import type { ReactNode } from "react";

import { TopBar } from "./TopBar";

interface SheetProps {
  title: string;
  tabTitle?: string;
  roomy?: boolean;
  children: ReactNode;
}

/** A page of one column, which is `roomy` if it has several sections. */
export function Sheet({ roomy, children, ...titles }: SheetProps) {
  return (
    <div className="flex min-w-0 grow flex-col">
      <TopBar {...titles} />
      <div className="relative min-h-0 grow overflow-y-auto px-4 [scrollbar-gutter:stable] sm:px-6">
        <div
          className={clsx(
            "mx-auto flex flex-col pt-1 pb-16 lg:pt-6",
            roomy ? "max-w-3xl gap-10" : "max-w-2xl gap-4",
          )}
        >
          {children}
        </div>
      </div>
    </div>
  );
}
