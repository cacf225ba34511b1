import type { ReactNode } from "react";

import { TopBar } from "../shell/TopBar";

/** A page of one column. */
export function Sheet({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="flex min-w-0 grow flex-col">
      <TopBar title={title} />
      <div className="relative min-h-0 grow overflow-y-auto px-4 [scrollbar-gutter:stable] sm:px-6">
        <div className="mx-auto flex max-w-2xl flex-col gap-4 pt-1 pb-16 lg:pt-6">{children}</div>
      </div>
    </div>
  );
}
