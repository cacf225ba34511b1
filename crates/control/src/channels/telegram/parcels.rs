//! What waits in the outbox for a chat, and delivering it.

use rowhouse_contract::ids::ItemId;
use rowhouse_contract::limits::BOT_FILE_BYTES;
use rowhouse_contract::proto::BotUpload;
use rowhouse_store::telegram::LinkRow;
use rowhouse_store::{ParcelRow, Writer};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{BAD_REQUEST, Bot};
use super::buttons::Keyboard;
use super::holding::Question;
use super::styled::{Part, Styled};
use crate::attachments::Attachment;
use crate::channels::{Channel, Setback};
use crate::time::now;
use crate::{Control, Error, Result};

/// The messages that one text is cut into, so that no agent can flood a chat with one reply.
const PARTS: usize = 20;
const REST_NOTE: &str = "The rest is too long for Telegram. It is in the web app.";

/// The messages of one item whose buttons are taken back, as `/inbox` shows it again.
const ITEM_CARDS: usize = 4;

/// A larger picture goes as a file.
const PHOTO_BYTES: u64 = 10_000_000;

#[derive(Serialize, Deserialize)]
pub(super) enum Parcel {
    Text {
        part: Part,
        keyboard: Keyboard,
        /// The draft whose place it takes.
        replaces: Option<i64>,
        /// The item that its buttons handle.
        card_of: Option<ItemId>,
    },
    File {
        attachment: String,
    },
    Question(Question),
    /// Gives an item's messages other buttons.
    Settle {
        item: ItemId,
        keyboard: Keyboard,
    },
    /// Deletes a draft that nothing came of.
    Retract {
        draft: i64,
    },
}

impl Parcel {
    /// The last has the buttons. There is none for a blank text.
    pub(super) fn texts(text: &Styled, buttons: Keyboard) -> Vec<Self> {
        let mut parts: Vec<Part> = text.parts().take(PARTS + 1).collect();
        if let Some(first_left) = parts.get_mut(PARTS) {
            *first_left = Part { text: REST_NOTE.to_owned(), entities: Vec::new() };
        }
        let text = |part| Self::Text { part, keyboard: Keyboard::new(), replaces: None, card_of: None };
        let mut parcels: Vec<Self> = parts.into_iter().map(text).collect();
        if let Some(Self::Text { keyboard, .. }) = parcels.last_mut() {
            *keyboard = buttons;
        }
        parcels
    }

    pub(super) fn saying(text: impl Into<String>) -> Vec<Self> {
        Self::texts(&Styled::plain(text), Keyboard::new())
    }

    pub(super) fn for_file(file: Attachment) -> Vec<Self> {
        if file.size > BOT_FILE_BYTES as u64 {
            return Self::saying(format!("{} is too large to send here. It is in the web app.", file.name));
        }
        vec![Self::File { attachment: file.id }]
    }
}

/// It names the bot too, as the ids of messages mean nothing in a chat with another.
pub(super) fn recipient(link: &LinkRow) -> String {
    format!("{}/{}", link.bot_id, link.user_id)
}

impl Control {
    pub(super) async fn send_parcels(
        &self,
        writer: &mut Writer,
        link: &LinkRow,
        parcels: &[Parcel],
    ) -> Result<()> {
        for parcel in parcels {
            self.enqueue(writer, Channel::Telegram, &link.member_id, &recipient(link), parcel).await?;
        }
        Ok(())
    }

    pub(in crate::channels) async fn deliver_by_telegram(&self, parcel: &ParcelRow) -> Result<(), Setback> {
        let link = self.store.read().telegram_link(&parcel.member_id).await?;
        let Some(link) = link.filter(|link| recipient(link) == parcel.recipient) else {
            return Err(Setback::ForGood { cause: "The account is no longer linked.".to_owned() });
        };
        let (bot, chat) = (self.bot(&link.org_id, &link.sealed_token), link.user_id);
        match serde_json::from_str::<Parcel>(&parcel.content)? {
            Parcel::Text { part, keyboard, replaces, card_of } => {
                let message = bot.write(chat, &part, &keyboard, replaces).await?;
                if let Some(item) = card_of {
                    let mut writer = self.store.write().await?;
                    writer.add_telegram_card(&item, message, ITEM_CARDS).await?;
                    writer.commit().await?;
                }
                Ok(())
            }
            Parcel::File { attachment } => self.deliver_file(&bot, &link, &attachment).await,
            Parcel::Question(Question { about, text, keyboard }) => {
                let reply = json!({
                    "chat_id": chat,
                    "text": text,
                    "reply_parameters": { "message_id": about, "allow_sending_without_reply": true },
                    "reply_markup": { "inline_keyboard": keyboard },
                    "link_preview_options": { "is_disabled": true },
                });
                bot.call("sendMessage", &reply).await?;
                Ok(())
            }
            Parcel::Settle { item, keyboard } => self.settle_cards(&bot, chat, &item, &keyboard).await,
            Parcel::Retract { draft } => {
                bot.call("deleteMessage", &json!({ "chat_id": chat, "message_id": draft })).await?;
                Ok(())
            }
        }
    }

    async fn deliver_file(&self, bot: &Bot, link: &LinkRow, attachment: &str) -> Result<(), Setback> {
        let _transfer = self.telegram.transfers.acquire().await;
        let gone = || Setback::ForGood { cause: "The file has been deleted.".to_owned() };
        let row = self.store.read().attachment(&link.member_id, attachment, now()).await?.ok_or_else(gone)?;
        let data = match self.attachment_bytes(&row).await {
            Err(Error::NotFound(_)) => return Err(gone()),
            data => data?,
        };
        let chat = json!({ "chat_id": link.user_id });
        let upload = |parameter: &str| {
            Some(BotUpload { parameter: parameter.to_owned(), name: row.name.clone(), data: data.clone() })
        };
        if matches!(row.media_type.as_str(), "image/jpeg" | "image/png" | "image/webp")
            && row.size <= PHOTO_BYTES
        {
            match bot.upload("sendPhoto", &chat, upload("photo")).await {
                // Telegram takes no photo that is very wide or very tall.
                Err(error) if error.has_status(BAD_REQUEST) => {}
                sent => return sent.map(drop).map_err(Setback::from),
            }
        }
        bot.upload("sendDocument", &chat, upload("document")).await?;
        Ok(())
    }

    async fn settle_cards(
        &self,
        bot: &Bot,
        chat: i64,
        item: &ItemId,
        keyboard: &Keyboard,
    ) -> Result<(), Setback> {
        let cards = self.store.read().telegram_cards(item).await?;
        for message in cards {
            let edit = json!({ "chat_id": chat, "message_id": message, "reply_markup": { "inline_keyboard": keyboard } });
            match bot.call("editMessageReplyMarkup", &edit).await {
                Err(error) if !error.has_status(BAD_REQUEST) => return Err(error.into()),
                // The member may have deleted the message.
                _ => {}
            }
        }
        let mut writer = self.store.write().await?;
        writer.remove_telegram_cards(item).await?;
        Ok(writer.commit().await?)
    }
}
