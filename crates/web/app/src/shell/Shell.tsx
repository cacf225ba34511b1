import { Outlet } from "@tanstack/react-router";
import { useEffect, useRef } from "react";

import { useMe } from "../account/session";
import { rememberTeam } from "../api/team";
import { ApprovalsFeed } from "../approvals/pending";
import { useInboxFeed } from "../inbox/queries";
import { usePush } from "../notifications/usePush";
import { useFirstTimeZone } from "../schedules/timeZone";
import { buttonStyle } from "../ui/Button";
import { Sidebar } from "./Sidebar";

export function Shell() {
  const { team } = useMe();
  useEffect(() => rememberTeam(team), [team]);
  useFirstTimeZone();
  usePush();
  useInboxFeed();
  const main = useRef<HTMLElement>(null);
  return (
    <ApprovalsFeed>
      <div className="flex h-dvh overflow-hidden">
        <div className="w-66 shrink-0 border-r max-md:hidden">
          <a
            href="#page"
            className={`${buttonStyle("primary")} fixed top-2.5 left-2 z-10 not-focus:-translate-y-16`}
            onClick={(event) => {
              // The fragment would stay in the address, and be passed on with it.
              event.preventDefault();
              main.current?.focus();
            }}
          >
            Skip to the page
          </a>
          <Sidebar />
        </div>
        <main ref={main} id="page" tabIndex={-1} className="flex min-w-0 grow outline-none">
          <Outlet />
        </main>
      </div>
    </ApprovalsFeed>
  );
}
