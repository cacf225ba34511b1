import { Archive } from "lucide-react";

import { Conversations } from "../conversation/ConversationList";
import { Sheet } from "../shell/Sheet";
import { Empty } from "../ui/Empty";
import { Section } from "../ui/layout";

export function ArchivePage() {
  return (
    <Sheet title="Archive">
      <Section
        title="Archived conversations"
        lead="They are off the list, and a search still finds them. Unarchive one from its menu."
      >
        <div className="rounded-xl border p-1.5">
          <Conversations archived>
            <Empty icon={Archive} title="Nothing is archived">
              Choose Archive in a conversation’s menu to take it off the list.
            </Empty>
          </Conversations>
        </div>
      </Section>
    </Sheet>
  );
}
