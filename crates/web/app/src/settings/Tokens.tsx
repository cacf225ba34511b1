import { useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api, bodyOf } from "../api/client";
import type { Token } from "../api/types";
import { lifeOf, scopeBadges } from "../signin/terms";
import { TermsFields, termsOf } from "../signin/TermsFields";
import { Button } from "../ui/Button";
import { Confirm, FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { TextField } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { ShownOnce } from "./ShownOnce";

export function Tokens() {
  const tokens = useQuery({
    queryKey: ["tokens"],
    queryFn: () => allOf((query) => api.GET("/api/v1/tokens", { params: { query } })),
  });
  const [creating, setCreating] = useState(false);
  const [secret, setSecret] = useState<string>();

  async function create(entries: Entries) {
    const body = { label: entries.text("label"), ...termsOf(entries) };
    const { token } = await bodyOf(api.POST("/api/v1/tokens", { body }));
    await refresh("tokens");
    setSecret(token);
  }

  const empty = (
    <Empty icon={KeyRound} title="No tokens yet">
      Create one, then point an OpenAI client at {location.origin}/v1 with an agent’s name as the model.
    </Empty>
  );
  return (
    <Section
      title="API tokens"
      lead="A token acts as you, for the command line, scripts and OpenAI clients."
      action={
        <Button tone="primary" icon={Plus} onClick={() => setCreating(true)}>
          New token
        </Button>
      }
    >
      <Loaded query={tokens}>
        {(all) => (
          <Rows empty={empty}>
            {all.map((token) => (
              <TokenRow key={token.id} token={token} />
            ))}
          </Rows>
        )}
      </Loaded>
      {creating && !secret && (
        <FormDialog
          title="New token"
          submit="Create token"
          onSubmit={create}
          onClose={() => setCreating(false)}
        >
          <TextField label="Label" name="label" hint="Where it will be used, such as “laptop”." required />
          <TermsFields />
        </FormDialog>
      )}
      {secret && (
        <ShownOnce
          title="Your new token"
          description="Copy it now. It is not shown again."
          label="Token"
          text={secret}
          onClose={() => setSecret(undefined)}
        />
      )}
    </Section>
  );
}

function TokenRow({ token }: { token: Token }) {
  const [revoking, setRevoking] = useState(false);
  async function revoke() {
    await api.DELETE("/api/v1/tokens/{token}", { params: { path: { token: token.id } } });
    await refresh("tokens");
  }
  return (
    <Row
      title={token.label || "Unlabelled"}
      badges={[token.by_operator && "From the operator", ...scopeBadges(token)]}
      detail={lifeOf(token)}
    >
      <Button onClick={() => setRevoking(true)}>Revoke</Button>
      {revoking && (
        <Confirm
          title="Revoke this token?"
          description="Whatever uses it stops working at once."
          action="Revoke"
          onConfirm={revoke}
          onClose={() => setRevoking(false)}
        />
      )}
    </Row>
  );
}
