import { Link, Outlet, useLocation } from "@tanstack/react-router";
import { clsx } from "clsx";
import { useEffect, useRef } from "react";

import { Sheet } from "../shell/Sheet";
import { facts } from "../ui/format";

const tabs = [
  { to: "/workshop/workflows", label: "Workflows" },
  { to: "/workshop/builder", label: "Builder" },
  { to: "/workshop/evaluations", label: "Evaluations" },
  { to: "/workshop/proposals", label: "Proposals" },
] as const;

/** The frame of the workshop's pages, each of which is some `Section`s. */
export function Workshop() {
  // A run belongs to a workflow, though its address does not name that.
  const path = useLocation().pathname.replace("/workshop/runs", "/workshop/workflows");
  const current = tabs.find(({ to }) => path.startsWith(to));
  const top = useRef<HTMLElement>(null);
  useEffect(() => {
    top.current?.scrollIntoView({ block: "end" });
  }, [path]);
  return (
    <Sheet roomy title="Workshop" tabTitle={facts(current?.label, "Workshop")}>
      <nav ref={top} aria-label="Workshop" className="-mb-4 flex gap-5 overflow-x-auto border-b sm:gap-7">
        {tabs.map(({ to, label }) => (
          <Link
            key={to}
            to={to}
            className={clsx(
              "flex h-10 shrink-0 items-center border-b-2 text-sm font-medium -outline-offset-2",
              to === current?.to ? "border-accent" : "border-transparent text-muted hover:text-ink",
            )}
          >
            {label}
          </Link>
        ))}
      </nav>
      <Outlet />
    </Sheet>
  );
}
