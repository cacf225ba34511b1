import { useMutation, useQuery } from "@tanstack/react-query";
import { Fingerprint } from "lucide-react";
import { useState } from "react";

import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { Empty } from "../ui/Empty";
import { FailureNote } from "../ui/FailureNote";
import { facts, plural } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { ProviderDialog } from "./ProviderDialog";
import type { IdentityProvider } from "./queries";
import { SsoRules } from "./SsoRules";

/** How often the page looks while checks are under way. */
const LOOK_MS = 1_000;

async function remove() {
  await api.DELETE("/api/v1/sso");
  await refresh("sso", "sign-in");
}

async function checkNow() {
  await api.POST("/api/v1/sso/checks");
  await refresh("sso");
}

export function Sso() {
  const settings = useQuery({
    queryKey: ["sso"],
    queryFn: () => bodyOf(api.GET("/api/v1/sso")),
    refetchInterval: ({ state }) => (state.data?.provider?.checks_due ? LOOK_MS : false),
  });
  const [editing, setEditing] = useState(false);
  const add = (
    <Button tone="primary" onClick={() => setEditing(true)}>
      Add a provider
    </Button>
  );
  const empty = (
    <Empty icon={Fingerprint} title="No identity provider" action={add}>
      Any that speaks OpenID Connect will do. Until then, members join by invite link.
    </Empty>
  );
  return (
    <Loaded query={settings}>
      {({ provider, rules, redirect_uri }) => (
        <>
          <Section
            title="Single sign-on"
            lead="Members sign in at your identity provider, and whoever leaves it loses their tokens too."
          >
            {provider ? (
              <Provider provider={provider} site={redirect_uri} onEdit={() => setEditing(true)} />
            ) : (
              <Rows empty={empty}>{[]}</Rows>
            )}
            {editing && (
              <ProviderDialog
                provider={provider}
                redirectUri={redirect_uri}
                onClose={() => setEditing(false)}
              />
            )}
          </Section>
          {(provider || rules.length > 0) && <SsoRules rules={rules} />}
        </>
      )}
    </Loaded>
  );
}

interface ProviderProps {
  provider: IdentityProvider;
  /** Any address at the server's public URL. */
  site: string;
  onEdit: () => void;
}

function Provider({ provider, site, onEdit }: ProviderProps) {
  const { label, issuer, client_id, accounts, check_every_s, checks_due, unchecked, trouble } = provider;
  const checking = useMutation({ mutationFn: checkNow });
  const link = new URL(`/?org=${useMe().org}`, site).href;
  const interval =
    check_every_s % 60 ? plural(check_every_s, "second") : plural(check_every_s / 60, "minute");
  const checks = checks_due ? `${checks_due} still to be checked` : `checked again within ${interval}`;
  return (
    <>
      <Rows>
        <Row title={label} detail={facts(issuer, `client ${client_id}`)}>
          <Button onClick={onEdit}>Change</Button>
          <RemoveButton
            subject={label}
            consequence="Everyone who signs in there is signed out, and their tokens are revoked. Their accounts and files stay."
            onRemove={remove}
          />
        </Row>
        <Row title="Members" detail={<span role="status">{facts(plural(accounts, "account"), checks)}</span>}>
          <Button busy={checking.isPending || checks_due > 0} onClick={() => checking.mutate()}>
            Check now
          </Button>
        </Row>
        <Row title="Link for your members" detail={link}>
          <CopyButton text={link} label="Copy the link" />
        </Row>
      </Rows>
      <FailureNote error={checking.error} />
      {unchecked > 0 && (
        <Note tone="warning">
          {plural(unchecked, "member")} could not be checked, and will be signed out if that lasts over a
          week. {trouble}
        </Note>
      )}
    </>
  );
}
