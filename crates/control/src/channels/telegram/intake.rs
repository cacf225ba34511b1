//! Taking an update in: who sent it, and whether it has come before. Anyone on Telegram can write to a bot, so a
//! stranger costs two reads, and nothing of theirs is stored.

use std::time::Duration;

use rowhouse_contract::json;
use rowhouse_store::telegram::{BotRow, UpdateRow};
use serde_json::Value;

use super::asides::Aside;
use super::update::{Heard, Update};
use crate::access::TelegramWebhook;
use crate::accounts::secret_hash;
use crate::channels::Job;
use crate::time::{millis, now};
use crate::{Control, Result};

/// What one member may have sent that is yet to be handled. One poll can bring a hundred.
const WAITING_UPDATES: usize = 200;

/// How long an update's id is known. Telegram gives up on one after a day.
const MEMORY: Duration = Duration::from_hours(48);

impl Control {
    /// Returns once the update is on disk. One that means nothing here is taken too, or it would come for a day.
    pub async fn take_telegram_update(&self, webhook: &TelegramWebhook, body: &[u8]) -> Result<()> {
        self.take_in(webhook.bot(), &json::from_slice::<Value>(body).unwrap_or_default()).await
    }

    pub(super) async fn take_in(&self, bot: &BotRow, update: &Value) -> Result<()> {
        let Some(update) = Update::read(update) else { return Ok(()) };
        let sender = update.sender;
        let say = |aside| self.say_aside(&bot.org_id, &bot.sealed_token, sender, aside);
        // An account that is linked stays so whatever code it sends: else whoever got a member to open a link of
        // theirs would be sent that member's messages.
        let Some(link) = self.store.read().telegram_link_of_user(bot.bot_id, sender).await? else {
            match (&update.code, &update.heard) {
                (Some(code), _) if self.claim_code(bot, &secret_hash(code), &update).await? => {
                    say(Aside::Confirm)
                }
                (_, Heard::Press { .. }) => {}
                _ => say(Aside::Stranger),
            }
            return Ok(());
        };
        let (id, heard) = self.sift(&link, update).await?;
        let mut writer = self.store.write().await?;
        let is_linked = writer.telegram_link_of_user(bot.bot_id, sender).await?.is_some();
        if !is_linked || writer.telegram_update(&link.member_id, id).await?.is_some() {
            return Ok(());
        }
        if writer.unhandled_telegram_updates(&link.member_id).await?.len() >= WAITING_UPDATES {
            say(Aside::Dropped);
            return Ok(());
        }
        let content = Some(serde_json::to_string(&heard)?);
        let row = UpdateRow { member_id: link.member_id, update_id: id, content, received_at: now() };
        writer.add_telegram_update(&row, now() - millis(MEMORY)).await?;
        self.ring_after_commit(&mut writer, Job::TelegramUpdates);
        Ok(writer.commit().await?)
    }
}
