//! The inbox: all that needs a person, in one list for all their teams.
//!
//! An item is one row, which every channel shows, so what is handled in one place is handled in all.

mod acting;
mod briefing;
mod due;
mod error;
mod following;
mod posting;
mod reminders;
mod tool;

use rowhouse_store::ItemRow;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub(crate) use acting::needs_decision;
pub use acting::{ItemAction, ReadItems};
pub use briefing::{Briefing, BriefingSettings, BriefingStatus};
pub use error::InboxError;
pub use following::InboxCounts;
pub(crate) use following::Inboxes;
pub(crate) use posting::{Post, inert};
pub use reminders::NewReminder;

use crate::access::Caller;
use crate::words::words;
use crate::{Control, Page, PageRequest, Result, Timestamp};

/// An item whose subject starts so is about that page of the web app.
const WORKSHOP_PAGES: &str = "/workshop/";

words! {
    pub enum ItemKind {
        /// A box's request. Its body is that request, whole, and must be shown as it is and never as Markdown.
        Approval = "approval",
        Reminder = "reminder",
        /// What an unattended run had to say. Its body is Markdown.
        Result = "result",
        /// Its body is Markdown.
        Briefing = "briefing",
        /// A message in a room or a thread that names you. Its body is Markdown.
        Mention = "mention",
        /// The Builder needs an answer. Its body is the question.
        Question = "question",
        /// Something of the workshop's that does nothing until you accept it, on its page.
        Proposal = "proposal",
        Failure = "failure",
        Warning = "warning",
    }
}

words! {
    pub enum ItemState {
        /// A reminder that is not due yet, or an item that was snoozed.
        Waiting = "waiting",
        Open = "open",
        Done = "done",
        Approved = "approved",
        Refused = "refused",
        /// An approval that nobody decided, or an item whose place a newer one has taken.
        Expired = "expired",
    }
}

#[derive(Serialize, ToSchema)]
pub struct Item {
    id: String,
    kind: ItemKind,
    state: ItemState,
    unread: bool,
    /// One line of plain text.
    title: String,
    /// Markdown in a result, a briefing or a mention, and otherwise plain text.
    body: String,
    /// The body is only the start. An approval that is cut can be refused here, and not approved.
    is_cut: bool,
    /// The agent whose words the title or the body holds. Trust them no more than you trust that agent.
    #[schema(required)]
    agent: Option<String>,
    team: String,
    /// The id of a conversation in that team.
    #[schema(required)]
    conversation: Option<String>,
    /// Where a mention was made in that team: `ROOM` or `ROOM/THREAD`.
    #[schema(required)]
    place: Option<String>,
    /// The path of the workshop's page that it is about, in that team.
    #[schema(required)]
    page: Option<String>,
    /// The id of an approval in that team.
    #[schema(required)]
    approval: Option<String>,
    /// The id of the workflow's run whose question, result or failure it is. An approval has this or `approval`.
    #[schema(required)]
    workflow_run: Option<String>,
    /// When one that waits opens, and when an open approval expires.
    #[schema(required)]
    due_at: Option<Timestamp>,
    /// Until when an unattended run waits for this approval.
    #[schema(required)]
    awaited_until: Option<Timestamp>,
    created_at: Timestamp,
    /// When it came into its state.
    changed_at: Timestamp,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum InboxView {
    #[default]
    Open,
    Waiting,
    Handled,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InboxFilter {
    /// `open`, the default, and `handled` have the newest first. `waiting` has the soonest first.
    #[serde(default)]
    #[param(inline)]
    view: InboxView,
}

impl From<ItemRow> for Item {
    fn from(row: ItemRow) -> Self {
        Self {
            id: row.id.to_string(),
            kind: ItemKind::of(&row.kind),
            state: ItemState::of(&row.state),
            unread: row.unread,
            title: row.title,
            body: row.body,
            is_cut: row.is_cut,
            agent: row.agent,
            team: row.team,
            conversation: row.conversation_id.map(|id| id.to_string()),
            place: row.place,
            page: row.subject.filter(|subject| subject.starts_with(WORKSHOP_PAGES)),
            approval: row.approval_id.map(|id| id.to_string()),
            workflow_run: row.workflow_run_id.as_ref().map(|id| id.to_string()),
            due_at: row.due_at.map(Timestamp),
            awaited_until: row.awaited_until.map(Timestamp),
            created_at: Timestamp(row.created_at),
            changed_at: Timestamp(row.changed_at),
        }
    }
}

impl Control {
    pub async fn inbox(
        &self,
        caller: &Caller,
        filter: InboxFilter,
        page: &PageRequest,
    ) -> Result<Page<Item>> {
        let (me, mut reader) = (&caller.member().id, self.store.read());
        let rows = if filter.view == InboxView::Waiting {
            let key = |row: &ItemRow| format!("{:015}.{}", row.due_at.unwrap_or_default(), row.id);
            page.slice(reader.waiting_items(me).await?, key)
        } else {
            let rows =
                reader.inbox_items(me, filter.view == InboxView::Open, page.before()?, page.rows()).await?;
            page.cut(rows, |row| format!("{}.{}", row.changed_at, row.id))
        };
        Ok(rows.map(Item::from))
    }

    pub async fn inbox_item(&self, caller: &Caller, id: &str) -> Result<Item> {
        Ok(caller.own_item(&mut self.store.read(), id).await?.row().clone().into())
    }
}
