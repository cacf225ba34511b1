import { useQuery } from "@tanstack/react-query";
import { Plus, Send } from "lucide-react";
import { useState } from "react";

import { refresh } from "../api/cache";
import { allOf, api } from "../api/client";
import type { TelegramBot } from "../api/types";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Empty } from "../ui/Empty";
import { SecretField, SelectField, TextField, verbatim } from "../ui/Field";
import type { Entries } from "../ui/Form";
import { facts } from "../ui/format";
import { RemoveButton, Row, Rows, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { telegramQuery } from "./settings";

async function remove() {
  await api.DELETE("/api/v1/telegram/bot");
  await refresh("telegram");
}

export function Telegram() {
  const settings = useQuery(telegramQuery);
  const [changing, setChanging] = useState(false);
  const bot = settings.data?.bot;
  const empty = (
    <Empty icon={Send} title="No bot yet">
      In Telegram, send /newbot to @BotFather, and add the token that it gives you.
    </Empty>
  );
  return (
    <Section
      title="Telegram"
      lead="Members link their accounts to the org’s bot under Notifications, and then reach their own agents through it. Strangers and groups get no agent."
      action={
        bot === null && (
          <Button tone="primary" icon={Plus} onClick={() => setChanging(true)}>
            Add bot
          </Button>
        )
      }
    >
      {bot?.trouble && <Note tone="warning">{bot.trouble}</Note>}
      <Loaded query={settings}>
        {({ bot }) => (
          <Rows empty={empty}>
            {bot ? (
              <Row
                title={`@${bot.name}`}
                detail={facts(
                  bot.intake === "webhook" ? "By webhook" : "By polling",
                  bot.voice ? `voice notes go to ${bot.voice.provider}/${bot.voice.model}` : "no voice notes",
                )}
              >
                <Button onClick={() => setChanging(true)}>Change</Button>
                <RemoveButton
                  subject={`@${bot.name}`}
                  consequence="Its token is deleted, and every member’s link ends."
                  onRemove={remove}
                />
              </Row>
            ) : (
              []
            )}
          </Rows>
        )}
      </Loaded>
      {changing && <BotDialog bot={bot ?? null} onClose={() => setChanging(false)} />}
    </Section>
  );
}

function BotDialog({ bot, onClose }: { bot: TelegramBot | null; onClose: () => void }) {
  const providers = useQuery({
    queryKey: ["providers"],
    queryFn: () => allOf((query) => api.GET("/api/v1/providers", { params: { query } })),
  });
  const listeners = providers.data?.filter(({ scope, api }) => scope === "org" && api !== "anthropic");
  const [provider, setProvider] = useState(bot?.voice?.provider ?? "");

  async function save(entries: Entries) {
    const body = {
      token: entries.text("token") || null,
      intake: entries.text("intake") as TelegramBot["intake"],
      voice: provider ? { provider, model: entries.text("model") } : null,
    };
    await api.PUT("/api/v1/telegram/bot", { body });
    await refresh("telegram");
  }

  return (
    <FormDialog
      title="Telegram bot"
      description="Whoever has its token can read what members send through it, so keep no copy."
      submit="Save"
      onSubmit={save}
      onClose={onClose}
    >
      <SecretField
        label="Token"
        name="token"
        hint={bot ? "Leave it empty to keep it. Another bot’s ends every member’s link." : "From @BotFather."}
        required={!bot}
      />
      <SelectField
        label="Messages come by"
        name="intake"
        defaultValue={bot?.intake}
        hint="A webhook needs a public address with HTTPS. Polling works anywhere."
      >
        <option value="polling">Polling</option>
        <option value="webhook">Webhook</option>
      </SelectField>
      <SelectField label="Voice notes" value={provider} onChange={(event) => setProvider(event.target.value)}>
        <option value="">Turn them away</option>
        {listeners?.map(({ name }) => (
          <option key={name} value={name}>
            Transcribe with {name}
          </option>
        ))}
      </SelectField>
      {provider && (
        <TextField
          label="Transcription model"
          name="model"
          placeholder="whisper-1"
          defaultValue={bot?.voice?.model}
          hint="What it costs is not counted in budgets."
          required
          {...verbatim}
        />
      )}
    </FormDialog>
  );
}
