import { RefreshCw } from "lucide-react";
import { useState } from "react";

import { api, bodyOf } from "../api/client";
import type { KeyRotation } from "../api/types";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { plural } from "../ui/format";
import { Section } from "../ui/layout";
import { Note } from "../ui/Note";

export function MasterKey() {
  const [asking, setAsking] = useState(false);
  const [rotation, setRotation] = useState<KeyRotation>();
  const rotate = async () => setRotation(await bodyOf(api.POST("/api/v1/key-rotations")));
  return (
    <Section
      title="Master key"
      lead="It seals every secret, provider key and connector token on this server. Rotate it if a copy may have been seen."
      action={
        <Button icon={RefreshCw} onClick={() => setAsking(true)}>
          Rotate the key
        </Button>
      }
    >
      {rotation && (
        <Note tone="good">The new key is in use, and now seals {plural(rotation.resealed, "value")}.</Note>
      )}
      {rotation && rotation.unreadable > 0 && (
        <Note tone="warning">
          The old key could not open {plural(rotation.unreadable, "value")}. Store again any secret or key
          that fails.
        </Note>
      )}
      {asking && (
        <FormDialog
          title="Rotate the master key?"
          description="Everything is sealed again under a new key while agents go on working. Back up the new key afterwards: the old one opens only older copies of the database."
          submit="Rotate"
          onSubmit={rotate}
          onClose={() => setAsking(false)}
        />
      )}
    </Section>
  );
}
