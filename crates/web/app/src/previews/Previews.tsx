import { useQuery } from "@tanstack/react-query";
import { MonitorPlay, Plus } from "lucide-react";
import { useState } from "react";

import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Rows } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { EditorLink } from "./EditorLink";
import { PreviewDialog } from "./PreviewDialog";
import { PreviewRow } from "./PreviewRow";
import { type Place, previewsQuery } from "./queries";

interface PreviewsProps {
  place: Place;
  /** The name of the thread in which new ones run. */
  thread?: string;
  visible?: boolean;
}

export function Previews({ place, thread, visible = true }: PreviewsProps) {
  const previews = useQuery({ ...previewsQuery(place), enabled: visible });
  const [adding, setAdding] = useState(false);
  const room = "room" in place ? place.room : undefined;
  const empty = (
    <Empty icon={MonitorPlay} title="No previews yet">
      Start a dev server, or ask an agent to. {room ? "All who work in this room" : "Only you"} can open it.
    </Empty>
  );
  return (
    <section aria-label="Previews" className="flex min-h-0 grow flex-col gap-3 overflow-y-auto p-3">
      <div className="flex flex-wrap justify-end gap-2">
        {room && <EditorLink room={room} thread={thread} />}
        <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
          New preview
        </Button>
      </div>
      <Loaded query={previews}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((preview) => (
              <PreviewRow key={preview.id} preview={preview} />
            ))}
          </Rows>
        )}
      </Loaded>
      {adding && <PreviewDialog place={place} thread={thread} onClose={() => setAdding(false)} />}
    </section>
  );
}

export function BoxPreviews({ agent, visible }: { agent: string; visible: boolean }) {
  return <Previews place={{ agent }} visible={visible} />;
}
