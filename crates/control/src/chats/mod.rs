//! Chats: what people and agents say to each other in a room or a thread.
//!
//! A chat is a log of its own. Each agent in it has a *seat*: an ordinary conversation, which is its context there.
//! A message that calls on an agent queues a *wake*. That becomes a turn, which is told what was said since the last,
//! and whose answer is posted to the chat.

mod calling;
mod changes;
mod concluding;
mod errands;
mod error;
mod following;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod mentions;
mod messages;
mod posting;
mod reading;
mod rules;
mod stopping;
mod telling;
mod waking;

use std::sync::Arc;

use rowhouse_contract::ids::{ChatId, TeamId};
use rowhouse_store::{Holder, Writer};

pub use self::calling::Errand;
pub(crate) use self::changes::Chats;
pub use self::errands::{Incorporation, Informing};
pub use self::error::ChatError;
pub use self::following::{AgentAtWork, ChatFrame, ChatState};
pub use self::messages::{NewRoomMessage, RoomMessage, RoomMessageKind, Working};
pub use self::reading::{ReadMark, UnreadChat};
pub use self::rules::{Answers, RoomAgent, RoomRules, RoomRulesChange};
pub use self::stopping::{Halt, HaltStatus};
use crate::edges::Change;
use crate::{Control, Result};

pub(crate) async fn add(writer: &mut Writer, team: &TeamId) -> Result<ChatId> {
    let id = ChatId::random();
    writer.add_chat(&id, team).await?;
    Ok(id)
}

impl Control {
    /// With its agents' conversations. The commit ends their turns, and all streams.
    pub(crate) async fn remove_chat(self: &Arc<Self>, writer: &mut Writer, chat: &ChatId) -> Result<()> {
        for conversation in writer.conversations_of_chat(chat).await? {
            writer.remove_conversation(&conversation.id).await?;
            let (control, removed) = (self.clone(), Change::Removed(conversation.id.to_string()));
            writer.after_commit(move || control.announce(removed));
        }
        writer.remove_chat(chat).await?;
        self.chats.wake_after_commit(writer, chat);
        Ok(())
    }

    /// For a transaction that changes where a chat is or who sees it. Its agents' conversations pass to `holder`,
    /// and whoever follows it is checked again.
    pub(crate) async fn chat_moved(&self, writer: &mut Writer, chat: &ChatId, holder: &Holder) -> Result<()> {
        writer.set_holder_of_chat(chat, holder).await?;
        if let Holder::Room(room) = holder {
            writer.remove_mentions_outside(chat, room).await?;
        }
        self.chats.wake_after_commit(writer, chat);
        Ok(())
    }
}
