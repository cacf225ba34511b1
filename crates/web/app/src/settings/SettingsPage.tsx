import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { Suspense, useEffect, useRef } from "react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { MissingPage } from "../shell/DeadEnds";
import { TopBar } from "../shell/TopBar";
import { Select } from "../ui/Field";
import { facts } from "../ui/format";
import { Loading } from "../ui/Loaded";
import { groups } from "./sections";

type Groups = typeof groups;

export function SettingsPage() {
  const me = useMe();
  const { section } = useParams({ strict: false });
  const allowed = groups
    .map((group) => ({
      ...group,
      sections: group.sections.filter(({ role }) => (role === "operator" ? me.operator : atLeast(me, role))),
    }))
    .filter(({ sections }) => sections.length > 0);
  const current = allowed.flatMap(({ sections }) => sections).find(({ name }) => name === section);

  const scroller = useRef<HTMLDivElement>(null);
  useEffect(() => {
    scroller.current?.scrollTo({ top: 0 });
  }, [section]);

  return (
    <div className="flex min-w-0 grow flex-col">
      <TopBar title="Settings" tabTitle={facts(current?.label, "Settings")}>
        <SectionPicker groups={allowed} current={current?.name} />
      </TopBar>
      <div
        ref={scroller}
        // A page that is only read has nothing else by which a keyboard could scroll it.
        tabIndex={0}
        className="relative min-h-0 grow overflow-y-auto px-4 -outline-offset-2 [scrollbar-gutter:stable] sm:px-6"
      >
        <div className="mx-auto flex max-w-4xl gap-8">
          <SectionLinks groups={allowed} />
          <div className="flex min-w-0 grow flex-col gap-10 pt-3 pb-16 lg:pt-6">
            <Suspense fallback={<Loading />}>{current ? <current.Page /> : <MissingPage />}</Suspense>
          </div>
        </div>
      </div>
    </div>
  );
}

function SectionLinks({ groups }: { groups: Groups }) {
  return (
    // It is taller than most windows. It scrolls by itself, so that it stays put when the page beside it changes.
    <nav
      ref={showCurrent}
      aria-label="Settings"
      className="sticky top-0 flex h-[calc(100dvh-3.5rem)] w-48 shrink-0 flex-col gap-4 overflow-y-auto py-6 pr-2 max-lg:hidden"
    >
      {groups.map(({ label, sections }) => (
        <div key={label} role="group" aria-label={label}>
          <p className="px-3 pb-1 text-xs text-muted">{label}</p>
          {sections.map(({ name, label, icon: Icon }) => (
            <Link
              key={name}
              to="/settings/$section"
              params={{ section: name }}
              className="flex h-8 items-center gap-2.5 rounded-lg px-3 text-sm -outline-offset-2 hover:bg-wash aria-[current=page]:bg-wash aria-[current=page]:font-medium pointer-coarse:h-10"
            >
              <Icon className="text-muted" />
              {label}
            </Link>
          ))}
        </div>
      ))}
    </nav>
  );
}

function showCurrent(nav: HTMLElement | null) {
  const current = nav?.querySelector<HTMLElement>("[aria-current=page]");
  if (nav && current) nav.scrollTop = current.offsetTop - nav.clientHeight / 2;
}

/** On a narrow screen the links would fill the page. */
function SectionPicker({ groups, current }: { groups: Groups; current: string | undefined }) {
  const navigate = useNavigate();
  return (
    <Select
      aria-label="Settings page"
      className="mr-2 w-40 shrink-0 lg:hidden"
      value={current ?? ""}
      onChange={({ target }) =>
        void navigate({ to: "/settings/$section", params: { section: target.value } })
      }
    >
      {!current && <option value="">Choose a page</option>}
      {groups.map(({ label, sections }) => (
        <optgroup key={label} label={label}>
          {sections.map(({ name, label }) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </optgroup>
      ))}
    </Select>
  );
}
