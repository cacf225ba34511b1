import { useMutation, useQuery } from "@tanstack/react-query";
import { Send } from "lucide-react";

import { atLeast } from "../account/roles";
import { useMe } from "../account/session";
import { refresh } from "../api/cache";
import { api, bodyOf } from "../api/client";
import type { TelegramClaim, TelegramCode } from "../api/types";
import { Button, buttonStyle } from "../ui/Button";
import { CopyField } from "../ui/CopyButton";
import { Dialog } from "../ui/Dialog";
import { FailureNote } from "../ui/FailureNote";
import { formatDate } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { QrCode } from "../ui/QrCode";
import { telegramQuery } from "./settings";

/** How often the page looks whether the code that it shows has been used. */
const LOOK_MS = 1_500;

async function unlink() {
  await api.DELETE("/api/v1/telegram/link");
  await refresh("telegram");
}

export function TelegramLink() {
  const whoAdds = atLeast(useMe(), "owner") ? "Add one under Telegram." : "An owner can add one.";
  const code = useMutation({ mutationFn: () => bodyOf(api.POST("/api/v1/telegram/link")) });
  const settings = useQuery({
    ...telegramQuery,
    refetchInterval: ({ state }) => (code.data && !state.data?.link && !state.data?.claim ? LOOK_MS : false),
  });
  return (
    <Section
      title="Telegram"
      lead="Talk to your agents in Telegram, and get what comes into your inbox there."
    >
      <FailureNote error={code.error} />
      <Loaded query={settings}>
        {({ bot, link, claim }) => (
          <Rows>
            {!bot && <Row title="Your org has no bot" detail={whoAdds} />}
            {bot && link && (
              <Row title={link.name} detail={`Linked to @${bot.name} on ${formatDate(link.created_at)}`}>
                <RemoveButton
                  subject="the link"
                  consequence="This Telegram account no longer reaches your agents. The chat stays in Telegram."
                  onRemove={() => unlink().then(code.reset)}
                />
              </Row>
            )}
            {bot && claim && <ClaimRow claim={claim} onDecided={code.reset} />}
            {bot && !link && !claim && (
              <Row title="Not linked" detail={`Your org’s bot is @${bot.name}.`}>
                <Button icon={Send} busy={code.isPending} onClick={() => code.mutate()}>
                  Link
                </Button>
                {code.data && <CodeDialog code={code.data} onClose={code.reset} />}
              </Row>
            )}
          </Rows>
        )}
      </Loaded>
    </Section>
  );
}

function ClaimRow({ claim, onDecided }: { claim: TelegramClaim; onDecided: () => void }) {
  const decide = useMutation({
    mutationFn: async (isMine: boolean) => {
      if (isMine) await api.PUT("/api/v1/telegram/link", { body: { account: claim.account } });
      else await api.DELETE("/api/v1/telegram/claim");
      onDecided();
    },
    onSettled: () => refresh("telegram"),
  });
  return (
    <Row
      title={claim.name}
      detail={decide.error?.message ?? "has opened your link, and would act as you. Is that your account?"}
    >
      <Button disabled={decide.isPending} onClick={() => decide.mutate(false)}>
        Not mine
      </Button>
      <Button tone="primary" busy={decide.isPending} onClick={() => decide.mutate(true)}>
        It is mine
      </Button>
    </Row>
  );
}

function CodeDialog({ code, onClose }: { code: TelegramCode; onClose: () => void }) {
  return (
    <Dialog
      wide
      title="Link Telegram"
      description={`Open the chat with @${code.bot} and press Start. The link works once and for ten minutes. Then come back here to confirm.`}
      onClose={onClose}
    >
      <div className="flex flex-col gap-5">
        <Note tone="warning">
          Telegram, and whoever holds the bot’s token, can read what passes through the bot and write in its
          name. Your org’s owner has had that token.
        </Note>
        <div className="flex flex-col items-center gap-4">
          <QrCode text={code.url} label="The link as a QR code" />
          <a className={buttonStyle("primary")} href={code.url} target="_blank" rel="noreferrer">
            Open Telegram
          </a>
        </div>
        <div>
          <p className="mb-1.5 text-sm text-muted">Or send the bot this message:</p>
          <CopyField label="The message for the bot" text={code.message} />
        </div>
      </div>
    </Dialog>
  );
}
