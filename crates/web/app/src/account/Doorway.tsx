import { Link } from "@tanstack/react-router";
import { clsx } from "clsx";
import type { ReactNode } from "react";

import { useTitle } from "../browser/title";
import { buttonStyle } from "../ui/Button";
import { Logo } from "../ui/Logo";
import { PlainHttpNote } from "../ui/PlainHttpNote";

interface DoorwayProps {
  title: string;
  lead?: ReactNode;
  step?: string;
  wide?: boolean;
  children: ReactNode;
}

/** The frame of the pages that come before the app: sign-in, invites and set-up. */
export function Doorway({ title, lead, step, wide, children }: DoorwayProps) {
  useTitle(title);
  return (
    <main className="min-h-dvh px-5 py-8 sm:flex sm:bg-sunken">
      <div
        className={clsx(
          "m-auto w-full rounded-2xl bg-page sm:border sm:p-9 sm:shadow-soft",
          wide ? "max-w-xl" : "max-w-md",
        )}
      >
        <div className="flex items-center justify-between text-sm text-muted">
          <Logo size={40} />
          {step}
        </div>
        <h1 className="mt-6 text-2xl font-semibold tracking-tight">{title}</h1>
        {lead && <p className="mt-2 text-sm/relaxed text-muted">{lead}</p>}
        <PlainHttpNote />
        <div className="mt-7">{children}</div>
      </div>
    </main>
  );
}

/** The way on from a doorway that leads nowhere else. */
export function HomeLink({ children = "Go to Rowhouse" }: { children?: string }) {
  return (
    <Link to="/" className={`${buttonStyle("plain")} w-full not-first:mt-5`}>
      {children}
    </Link>
  );
}
