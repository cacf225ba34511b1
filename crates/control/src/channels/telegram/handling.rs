//! Doing what an update asks, as the member who sent it. Each member's are handled one after the other.

use std::sync::Arc;

use rowhouse_contract::ids::{ConversationId, MemberId};
use rowhouse_store::Writer;
use rowhouse_store::telegram::LinkRow;
use serde_json::json;

use super::TelegramError;
use super::buttons::Pressed;
use super::parcels::Parcel;
use super::update::{Earlier, Heard, Said};
use crate::access::{Caller, OwnConversation};
use crate::channels::crew::pause_if_failed;
use crate::channels::{Arrival, Job};
use crate::conversations::NewMessage;
use crate::{Control, Error, Result};

/// The members whose updates are being handled at once.
const HANDLERS: usize = 64;

impl Control {
    pub(super) async fn handle_updates(self: &Arc<Self>) {
        let mut crew = self.crew(Job::TelegramUpdates);
        loop {
            let members =
                self.store.read().members_with_telegram_updates(HANDLERS).await.map_err(Error::from);
            let Some(members) = pause_if_failed(members).await else { continue };
            for member in members {
                let (control, key) = (self.clone(), member.to_string());
                let task =
                    async move { control.to_the_end(|control| control.handle_next_update(member)).await };
                crew.start(key, HANDLERS, task);
            }
            crew.rest().await;
        }
    }

    /// The answer, or else why there is none, goes into the outbox as the update is settled.
    async fn handle_next_update(self: Arc<Self>, member: MemberId) -> Result<()> {
        let mut reader = self.store.read();
        let Some(update) = reader.unhandled_telegram_updates(&member).await?.into_iter().next() else {
            return Ok(());
        };
        let Some(link) = reader.telegram_link(&member).await? else { return Ok(()) };
        let answer =
            match self.answer_update(&link, update.update_id, &update.content.unwrap_or_default()).await {
                Ok(answer) => answer,
                Err(error @ Error::ShuttingDown) => return Err(error),
                Err(error) => {
                    error.log();
                    Parcel::saying(error.to_string())
                }
            };
        let mut writer = self.store.write().await?;
        if writer.settle_telegram_update(&member, update.update_id).await? {
            self.send_parcels(&mut writer, &link, &answer).await?;
        }
        Ok(writer.commit().await?)
    }

    async fn answer_update(self: &Arc<Self>, link: &LinkRow, id: i64, content: &str) -> Result<Vec<Parcel>> {
        let caller = self.linked_caller(link).await?;
        self.count_request(&caller).await?;
        match serde_json::from_str::<Heard>(content)? {
            Heard::Command(command) => self.obey(&caller, link, command).await,
            Heard::Held(question) => Ok(vec![Parcel::Question(question)]),
            Heard::Press { query, data } => self.answer_press(&caller, link, &query, &data).await,
            Heard::Message(said) => self.pass_on_message(&caller, link, id, said).await.map(|()| Vec::new()),
        }
    }

    /// Telegram shows the button as busy until it is answered, whatever came of it.
    async fn answer_press(
        &self,
        caller: &Caller,
        link: &LinkRow,
        query: &str,
        data: &str,
    ) -> Result<Vec<Parcel>> {
        let pressed = self.press_button(caller, data).await;
        let note = if let Ok(Pressed::Briefly(note)) = &pressed { *note } else { "" };
        let (bot, answer) =
            (self.bot(&link.org_id, &link.sealed_token), json!({ "callback_query_id": query, "text": note }));
        let _ = bot.call("answerCallbackQuery", &answer).await;
        Ok(match pressed? {
            Pressed::Briefly(_) => Vec::new(),
            Pressed::InTheChat(text) => Parcel::saying(text),
        })
    }

    async fn pass_on_message(
        self: &Arc<Self>,
        caller: &Caller,
        link: &LinkRow,
        update: i64,
        Said { text, enclosure, answers }: Said,
    ) -> Result<()> {
        let of_card = self.conversation_of_card(caller, answers.as_ref()).await?;
        let caller = of_card.as_ref().map_or(caller, |own| own.caller());
        caller.role().require_work()?;
        let mut message = match enclosure {
            Some(enclosure) => self.message_with(caller, link, text, enclosure).await?,
            None if text.trim().is_empty() => return Err(TelegramError::Unreadable.into()),
            None => NewMessage { text, attachments: Vec::new() },
        };
        if let Some(earlier) = answers.filter(|_| of_card.is_none()) {
            message.text = earlier.before(&message.text);
        }
        let own = match (&of_card, self.chosen_conversation(caller, link).await?) {
            (Some(own), _) => own.clone(),
            (None, Some(own)) => own,
            (None, None) => self.create_conversation(&self.chosen_box(caller, link).await?).await?,
        };
        if link.conversation_id.as_ref() != Some(own.id()) {
            self.aim_link(caller, Some(&own.row().agent_id), Some(own.id())).await?;
        }
        let arrival = Arrival::Telegram { member: link.member_id.clone(), update };
        self.send_message_from(Some(&arrival), &own, message).await.map(drop)
    }

    /// A reply to an open item goes on with the conversation that the item came from.
    async fn conversation_of_card(
        &self,
        caller: &Caller,
        card: Option<&Earlier>,
    ) -> Result<Option<OwnConversation>> {
        let Some(card) = card else { return Ok(None) };
        let Some(id) = self.store.read().conversation_of_telegram_card(&caller.member().id, card.id).await?
        else {
            return Ok(None);
        };
        self.own_conversation_in_any_team(caller, id.as_str()).await.map(Some)
    }

    pub(in crate::channels) async fn note_telegram_arrival(
        &self,
        writer: &mut Writer,
        member: &MemberId,
        update: i64,
        conversation: &ConversationId,
    ) -> Result<()> {
        if !writer.settle_telegram_update(member, update).await? {
            return Err(TelegramError::Overtaken.into());
        }
        writer.owe_telegram_reply(conversation).await?;
        self.ring_after_commit(writer, Job::TelegramReplies);
        Ok(())
    }
}
