import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";

async function save(entries: Entries) {
  await api.PUT("/api/v1/me/git-identity", {
    body: { name: entries.text("name"), email: entries.text("email") },
  });
  await refresh("git-identity");
}

export function GitIdentity() {
  const identity = useQuery({
    queryKey: ["git-identity"],
    queryFn: () => bodyOf(api.GET("/api/v1/me/git-identity")),
  });
  const [changing, setChanging] = useState(false);
  return (
    <Section
      title="Git identity"
      lead="The author of your agents’ commits, once they have a GitHub or GitLab token."
    >
      <Loaded query={identity}>
        {({ name, email }) => (
          <Rows>
            <Row title={name} detail={email}>
              <Button onClick={() => setChanging(true)}>Change</Button>
              {changing && (
                <FormDialog
                  title="Git identity"
                  submit="Save"
                  onSubmit={save}
                  onClose={() => setChanging(false)}
                >
                  <TextField label="Name" name="name" defaultValue={name} autoComplete="name" required />
                  <TextField
                    label="Email"
                    name="email"
                    inputMode="email"
                    defaultValue={email}
                    autoComplete="email"
                    required
                    {...verbatim}
                  />
                </FormDialog>
              )}
            </Row>
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}
