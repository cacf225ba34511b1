import { Archive } from "lucide-react";

import { Conversations } from "../conversation/ConversationList";
import { Empty } from "../ui/Empty";
import { Sheet } from "../shell/Sheet";

export function ArchivePage() {
  return (
    <Sheet title="Archive">
      <section aria-label="Archived conversations">
        <Conversations archived>
          <Empty icon={Archive} title="Nothing is archived">
            Choose Archive in a conversation’s menu to take it off the list. A search still finds it.
          </Empty>
        </Conversations>
      </section>
    </Sheet>
  );
}
