import { FoldVertical, Hammer } from "lucide-react";
import { Suspense, useState } from "react";

import { api } from "../api/client";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { LoadingUnseen } from "../ui/Loaded";
import { Menu } from "../ui/Menu";
import { onUse } from "../ui/onUse";
import { about } from "./queries";

const HandoverDialog = onUse(() => import("../builder/Handover"), "HandoverDialog");

/** What is seldom done to the open conversation. */
export function ConversationMenu({ conversation }: { conversation: string }) {
  const [dialog, setDialog] = useState<"compact" | "automate">();
  const close = () => setDialog(undefined);
  return (
    <>
      <Menu
        label="Actions for this conversation"
        actions={[
          { label: "Compact", icon: FoldVertical, run: () => setDialog("compact") },
          { label: "Automate", icon: Hammer, run: () => setDialog("automate") },
        ]}
      />
      {dialog === "compact" && (
        <FormDialog
          title="Compact the conversation"
          description="The agent saves what matters to memory and goes on from a summary, which makes its replies quicker and cheaper. You keep the whole transcript."
          submit="Compact"
          onClose={close}
          onSubmit={(entries) =>
            api.POST("/api/v1/conversations/{conversation}/compact", {
              ...about(conversation),
              body: { focus: entries.text("focus") },
            })
          }
        >
          <TextField
            name="focus"
            label="What should the summary dwell on?"
            hint="Optional."
            maxLength={300}
          />
        </FormDialog>
      )}
      <Suspense fallback={<LoadingUnseen />}>
        {dialog === "automate" && <HandoverDialog conversation={conversation} onClose={close} />}
      </Suspense>
    </>
  );
}
