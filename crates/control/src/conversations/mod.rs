//! Conversations: append-only logs that turns write and any number of clients follow.

mod draft;
mod ending;
mod events;
mod exchange;
mod follow;
mod live;
pub(crate) mod log;
mod messages;
mod mirror;

use rowhouse_contract::ids::ConversationId;
use rowhouse_store::{ConversationRow, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use draft::Draft;
pub use events::{Delta, DeltaKind, Event, EventBody, Frame, Outcome, TokenUsage, ToolCall};
pub(crate) use events::{Entry, ReplyContext};
pub use exchange::{EarlierMessage, Exchange, Prompt};
pub use follow::Frames;
pub(crate) use live::{Live, Lives, RunningTurn};
pub use messages::{MessageReceipt, NewMessage};
pub(crate) use mirror::{Excerpt, News};

use crate::access::{Caller, OwnBox, OwnConversation};
use crate::edges::Change;
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, fields};

const TITLE_CHARS: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct Conversation {
    id: String,
    /// The agent's name.
    agent: String,
    /// The id of the project that it is in.
    #[schema(required)]
    project: Option<String>,
    /// From the first message, unless it was renamed.
    title: String,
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
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConversationChange {
    title: String,
}

impl From<ConversationRow> for Conversation {
    fn from(row: ConversationRow) -> Self {
        Self {
            id: row.id.to_string(),
            agent: row.agent,
            project: row.project_id.map(|id| id.to_string()),
            title: row.title,
            running: row.open_turn.is_some(),
            last_seq: row.last_seq,
            created_at: Timestamp(row.created_at),
            updated_at: Timestamp(row.updated_at),
        }
    }
}

impl From<&OwnConversation> for Conversation {
    fn from(own: &OwnConversation) -> Self {
        own.row().clone().into()
    }
}

impl Control {
    /// The latest activity first.
    pub async fn conversations(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Conversation>> {
        let before = match page.parsed_cursor::<Cursor>()? {
            Some(Cursor(updated_at, id)) => (updated_at, id),
            None => (i64::MAX, String::new()),
        };
        let (me, before) = (caller.member(), (before.0, before.1.as_str()));
        let rows = self.store.read().conversations(&me.team_id, &me.id, before, page.rows()).await?;
        Ok(page.cut(rows, |row| format!("{}.{}", row.updated_at, row.id)).map(Conversation::from))
    }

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
        let title = fields::line("title", &change.title, TITLE_CHARS)?;
        let mut writer = self.store.write().await?;
        writer.set_title(own.id(), &title).await?;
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
        self.delete_abandoned_attachments(Some(&own.row().member_id)).await;
        Ok(())
    }

    /// Oldest first. A page of large events holds fewer than were asked for.
    pub async fn events(&self, own: &OwnConversation, page: &PageRequest) -> Result<Page<Event>> {
        let (after, last_seq) = (page.parsed_cursor()?.unwrap_or(0_u64), own.row().last_seq);
        let items =
            log::page(&mut self.store.read(), own.id(), after.saturating_add(1)..=last_seq, page.limit())
                .await?;
        let next_cursor = items.last().filter(|last| last.seq < last_seq).map(|last| last.seq.to_string());
        Ok(Page { items, next_cursor })
    }
}

async fn add(writer: &mut Writer, own: &OwnBox) -> Result<ConversationId> {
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

/// The `updated_at` and id of the last conversation of a page.
struct Cursor(i64, String);

impl std::str::FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (updated_at, id) = text.split_once('.').ok_or(())?;
        Ok(Self(updated_at.parse().map_err(drop)?, id.to_owned()))
    }
}
