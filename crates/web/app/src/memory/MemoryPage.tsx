import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { ArrowLeft, StickyNote } from "lucide-react";
import { useState } from "react";

import { Sheet } from "../shell/Sheet";
import { Empty } from "../ui/Empty";
import { Select } from "../ui/Field";
import { Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { SearchField } from "../ui/SearchField";
import { Segments } from "../ui/Segments";
import { Graph } from "./Graph";
import { PlaceOptions } from "./MemoryDialogs";
import { AddButton, MemoryList } from "./MemoryList";
import { MemoryRow } from "./MemoryRow";
import { NameLink } from "./NoteText";
import { aboutQuery, type Memory, sameName } from "./queries";

const views = [
  { value: "list", label: "List" },
  { value: "graph", label: "Graph" },
];

export function MemoryPage() {
  const { about, place = "", view = "list" } = useSearch({ strict: false });
  return (
    <Sheet roomy key={about} title="Memory">
      {about ? <About name={about} /> : <Overview place={place} view={view} />}
    </Sheet>
  );
}

function Overview({ place, view }: { place: string; view: string }) {
  const navigate = useNavigate();
  const [words, setWords] = useState("");
  const show = (change: { place?: string; view?: string }) =>
    void navigate({ to: "/memory", search: { place, view, ...change }, replace: true });
  return (
    <Section
      title="What your agents remember"
      lead={
        <>
          They search these notes and facts when they need them, and always see your{" "}
          <NameLink name="Profile" />. Only what a person moves to the team is shared.
        </>
      }
      action={<AddButton tone="primary" place={place} />}
    >
      <div className="flex flex-wrap items-center gap-2">
        <Segments label="View" options={views} value={view} onChange={(view) => show({ view })} />
        <Select
          aria-label="Scope"
          className="w-40"
          value={place}
          onChange={({ target }) => show({ place: target.value })}
        >
          <option value="">Everything</option>
          <PlaceOptions />
        </Select>
        <div hidden={view === "graph"} className="flex grow basis-48">
          <SearchField label="Search memory" onSearch={setWords} />
        </div>
      </div>
      {view === "graph" ? <Graph place={place} /> : <MemoryList place={place} words={words} />}
    </Section>
  );
}

/** All that is known about a name, whether or not it has a note. */
function About({ name }: { name: string }) {
  const known = useQuery(aboutQuery(name));
  const isItsNote = ({ fact, title }: Memory) => !fact && sameName(title, name);
  const noNote = (
    <Empty
      icon={StickyNote}
      title="No note has this title"
      action={<AddButton label="Write it" title={name} />}
    >
      {sameName(name, "Profile")
        ? "A few lines about you, which your agents see with every message."
        : "Write one, and every link to this name leads to it."}
    </Empty>
  );
  return (
    <Loaded query={known}>
      {({ items }) => (
        <>
          <Link
            to="/memory"
            className="-mb-6 flex w-fit items-center gap-1.5 text-sm text-muted hover:text-ink"
          >
            <ArrowLeft />
            All memory
          </Link>
          <Section title={items.find(isItsNote)?.title ?? name}>
            <Rows empty={noNote}>
              {items.filter(isItsNote).map((note) => (
                <MemoryRow key={note.id} memory={note} whole />
              ))}
            </Rows>
          </Section>
          <Related title="Facts" memories={items.filter(({ fact }) => fact)} />
          <Related title="Linked from" memories={items.filter((item) => !item.fact && !isItsNote(item))} />
          {items.some((item) => !isItsNote(item) || item.text.includes("[[")) && (
            <Section title="Around it">
              <Graph about={name} />
            </Section>
          )}
        </>
      )}
    </Loaded>
  );
}

function Related({ title, memories }: { title: string; memories: Memory[] }) {
  if (memories.length === 0) return null;
  return (
    <Section title={title}>
      <Rows>
        {memories.map((memory) => (
          <MemoryRow key={memory.id} memory={memory} />
        ))}
      </Rows>
    </Section>
  );
}
