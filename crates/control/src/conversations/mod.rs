//! Conversations: append-only logs that turns write and any number of clients follow.

mod branches;
mod compaction;
mod draft;
mod ending;
mod events;
mod exchange;
mod export;
mod follow;
mod in_rooms;
mod lists;
mod live;
pub(crate) mod log;
mod markdown;
mod messages;
mod mirror;
mod recall;
mod search;
mod titles;

use rowhouse_contract::ids::ConversationId;
use rowhouse_store::{ConversationRow, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use branches::NewBranch;
pub use compaction::{
    Compaction, CompactionError, CompactionReceipt, CompactionTrigger, LearnedWindow, NewCompaction,
};
pub(crate) use draft::Draft;
pub use events::{Delta, DeltaKind, Event, EventBody, Frame, Outcome, TokenUsage, ToolCall};
pub(crate) use events::{Entry, ReplyContext};
pub use exchange::{EarlierMessage, Exchange, Prompt};
pub(crate) use export::transcript;
pub use export::{Transcript, TranscriptFormat};
pub use follow::Frames;
pub(crate) use in_rooms::of_chat;
pub use lists::{ConversationFilter, EventOrder};
pub(crate) use live::{Live, Lives, RunningTurn};
pub use messages::{MessageReceipt, NewMessage, TypedMessage};
pub(crate) use mirror::{Excerpt, News};
pub use search::{ConversationMatch, ConversationSearch, FoundIn, Stretch};

use crate::access::{AgentBox, OwnBox, OwnConversation, SeenConversation};
use crate::edges::Change;
use crate::time::now;
use crate::{Control, Error, Result, Timestamp, fields};

const TITLE_CHARS: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct Conversation {
    id: String,
    /// The agent's name.
    agent: String,
    /// The id of the project that it is in.
    #[schema(required)]
    project: Option<String>,
    /// The start of the first message, until the model or the member gives it another.
    title: String,
    pinned: bool,
    archived: bool,
    /// For a branch, the id of its original, unless that has been deleted.
    #[schema(required)]
    branched_from: Option<String>,
    /// For a branch, the `seq` of its first event that is no copy.
    #[schema(required)]
    branched_at: Option<u64>,
    /// It belongs to a workflow's run, a case or the Builder, and is in no list or search.
    scratch: bool,
    /// A turn is running.
    running: bool,
    last_seq: u64,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewConversation {
    /// By default, the team's oldest agent.
    pub agent: Option<String>,
    /// The id or name of a project to start it in. It is then with that project's agent.
    pub project: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConversationChange {
    title: Option<String>,
    pinned: Option<bool>,
    /// A new turn takes a conversation out of the archive.
    archived: Option<bool>,
}

impl From<ConversationRow> for Conversation {
    fn from(row: ConversationRow) -> Self {
        Self {
            id: row.id.to_string(),
            agent: row.agent,
            project: row.project_id.map(|id| id.to_string()),
            title: row.title,
            pinned: row.pinned,
            archived: row.archived,
            branched_from: row.branched_from.map(|id| id.to_string()),
            branched_at: row.branched_at,
            scratch: row.scratch_id.is_some(),
            running: row.open_turn.is_some(),
            last_seq: row.last_seq,
            created_at: Timestamp(row.created_at),
            updated_at: Timestamp(row.updated_at),
        }
    }
}

impl From<&SeenConversation> for Conversation {
    fn from(seen: &SeenConversation) -> Self {
        seen.row().clone().into()
    }
}

impl From<&OwnConversation> for Conversation {
    fn from(own: &OwnConversation) -> Self {
        own.row().clone().into()
    }
}

impl Control {
    pub async fn create_conversation(&self, own: &OwnBox) -> Result<OwnConversation> {
        let mut writer = self.store.write().await?;
        let id = add(&mut writer, own).await?;
        writer.commit().await?;
        self.own_conversation(own.caller(), id.as_str()).await
    }

    pub async fn change_conversation(
        &self,
        own: &OwnConversation,
        change: ConversationChange,
    ) -> Result<Conversation> {
        let title = change.title.map(|title| fields::line("title", &title, TITLE_CHARS)).transpose()?;
        if title.as_deref() == Some("") {
            return Err(Error::invalid("title", "must not be empty"));
        }
        let mut writer = self.store.write().await?;
        if let Some(title) = title {
            titles::settle(&mut writer, own.id(), &title).await?;
        }
        writer.shelve(own.id(), change.pinned, change.archived).await?;
        let row = writer.conversation(own.id()).await?.ok_or(Error::NotFound("conversation"))?;
        writer.commit().await?;
        Ok(row.into())
    }

    /// Also ends its turn and its streams.
    pub async fn remove_conversation(&self, own: &OwnConversation) -> Result<()> {
        let mut writer = self.store.write().await?;
        writer.remove_conversation(own.id()).await?;
        writer.commit().await?;
        self.announce(Change::Removed(own.id().to_string()));
        self.delete_abandoned_attachments(Some(&own.caller().member().id)).await;
        Ok(())
    }
}

pub(crate) async fn add(writer: &mut Writer, own: &AgentBox) -> Result<ConversationId> {
    let (id, me, agent) = (ConversationId::random(), own.caller().member(), &own.agent().id);
    let new = rowhouse_store::NewConversation {
        id: &id,
        team: &me.team_id,
        member: &me.id,
        agent,
        created_at: now(),
    };
    writer.add_conversation(new).await?;
    Ok(id)
}
