//! A chat's messages as the API gives them, and a person's adding one.

use rowhouse_contract::ids::ConversationId;
use rowhouse_store::chats::MessageRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::posting::{Author, MESSAGE_BYTES};
use crate::access::{SeenChat, WorkChat};
use crate::inbox::inert;
use crate::secrets::Audience;
use crate::words::words;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, fields};

words! {
    pub enum RoomMessageKind {
        Person = "person",
        /// A line in Rowhouse's own name. It is plain text, and may quote a box.
        Notice = "notice",
        /// What an agent has written about a thread.
        Account = "account",
        Agent = "agent",
    }
}

#[derive(Serialize, ToSchema)]
pub struct RoomMessage {
    /// Counts from 1 within the chat.
    pub seq: u64,
    at: Timestamp,
    kind: RoomMessageKind,
    /// Null for a notice. A member and an agent can have the same name, so show `kind` beside it.
    #[schema(required)]
    author: Option<String>,
    /// The person for whom an agent spoke.
    #[schema(required)]
    asker: Option<String>,
    /// Markdown, but in a notice.
    text: String,
    #[schema(required)]
    working: Option<Working>,
}

/// Where an agent's turn can be read: in that conversation, from after that event to the next `turn_ended`.
#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct Working {
    conversation: String,
    after: u64,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRoomMessage {
    /// Markdown, of at most 32 KiB. Outside code and quotations, `@name` calls on an agent or tells a member.
    text: String,
    /// Send it even if something in it looks like a credential.
    #[serde(default)]
    as_is: bool,
}

impl Working {
    pub(super) fn of(conversation: Option<&ConversationId>, after: Option<u64>) -> Option<Self> {
        Some(Self { conversation: conversation?.to_string(), after: after? })
    }
}

impl From<MessageRow> for RoomMessage {
    fn from(row: MessageRow) -> Self {
        Self {
            seq: row.seq,
            at: Timestamp(row.at),
            kind: RoomMessageKind::of(&row.kind),
            working: Working::of(row.conversation_id.as_ref(), row.working_after),
            author: row.author,
            asker: row.asker,
            text: row.body,
        }
    }
}

impl Control {
    /// The newest first. A cursor is the `seq` before which a page starts.
    pub async fn chat_messages(&self, chat: &SeenChat, page: &PageRequest) -> Result<Page<RoomMessage>> {
        let last = page.parsed_cursor::<u64>()?.map_or(u64::MAX, |before| before.saturating_sub(1));
        let rows = self.store.read().last_chat_messages(chat.id(), 0..=last, page.rows()).await?;
        Ok(page.cut(rows, |row| row.seq.to_string()).map(RoomMessage::from))
    }

    /// The message, the turns that it asks for and its mentions are one transaction, so an acknowledged message
    /// is answered even if this edge dies at once.
    pub async fn say(
        &self,
        chat: &WorkChat,
        NewRoomMessage { text, as_is }: NewRoomMessage,
    ) -> Result<RoomMessage> {
        fields::at_most("message", text.len(), MESSAGE_BYTES)?;
        if inert(&text).trim().is_empty() {
            return Err(Error::invalid("text", "must not be empty"));
        }
        if !as_is {
            self.hold_credentials(chat.caller(), Audience::Room, &text).await?;
        }
        let (me, agents) = (chat.caller().member(), self.room_agents(&chat.room().row().team_id).await?);
        let mut writer = self.store.write().await?;
        let chat = chat.again(&mut writer).await?.work()?;
        let message = self.add_message(&mut writer, chat.id(), Author::Person(me), &text).await?;
        self.note_read(&mut writer, &chat, message.seq).await?;
        self.tell_mentioned(&mut writer, chat.id(), &message).await?;
        self.call_on_agents(&mut writer, &chat, &agents, &message).await?;
        writer.commit().await?;
        Ok(message.into())
    }
}
