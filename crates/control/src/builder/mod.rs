//! The Builder: a request becomes cases, a draft that passes them, and a proposal that its member approves.
//!
//! The Builder is an agent in a scratch box, and as hostile as any. It can only hand in texts. The edge stores
//! them, has them tested in other boxes, and activates what it stored.

mod approving;
mod briefing;
mod draft;
mod error;
mod tending;
mod testing;
mod tools;
mod view;

use rowhouse_contract::ids::{CommissionId, ConversationId};
use rowhouse_store::{CommissionRow, ConversationRow, Reader, Writer};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

pub use self::approving::CommissionApproval;
pub use self::error::BuilderError;
pub(crate) use self::tools::TOOLS;
pub use self::view::{Commission, CommissionDetails};
use crate::access::{Caller, OwnBox, OwnCommission};
use crate::edges::Change;
use crate::inbox::{ItemKind, Post};
use crate::scratch::{self, Purpose};
use crate::secrets::Audience;
use crate::words::words;
use crate::{Control, Error, Page, PageRequest, Result, fields};

/// The drafts that are tested on one set of cases.
const TRIES: usize = 5;

/// Of one member: those that have not ended, and those that are remembered.
const OPEN: usize = 10;
const KEPT: usize = 50;

/// Each spends its member's budget, and a hijacked agent can ask for one.
const BY_AGENTS_PER_HOUR: u32 = 5;

const REQUEST_BYTES: usize = 8 << 10;

words! {
    pub enum CommissionState {
        /// The Builder is at work, or waits for your answer.
        Working = "working",
        /// The Evaluator runs the cases on a draft.
        Testing = "testing",
        /// A draft has passed every case, and waits for your approval.
        Proposed = "proposed",
        /// The tries are used up, or something else is in the way. A revision starts it again.
        Stuck = "stuck",
        Approved = "approved",
        Cancelled = "cancelled",
    }
}

impl CommissionState {
    fn has_ended(self) -> bool {
        matches!(self, Self::Approved | Self::Cancelled)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCommission {
    /// What you want, in at most 8 KiB.
    text: String,
    /// The id of a conversation to take over from. The Builder reads its last messages, and works with its agent.
    conversation: Option<String>,
    /// Without a conversation. By default, the team's oldest agent.
    agent: Option<String>,
    /// Send it even if something in it looks like a credential.
    #[serde(default)]
    as_is: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CommissionRevision {
    /// What the Builder is to do differently, in at most 8 KiB.
    text: String,
    /// Send it even if something in it looks like a credential.
    #[serde(default)]
    as_is: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CommissionFilter {
    /// Only those that came from this conversation, or are worked on in it.
    #[param(nullable = false)]
    conversation: Option<String>,
}

impl Control {
    /// The newest first.
    pub async fn commissions(
        &self,
        caller: &Caller,
        filter: CommissionFilter,
        page: &PageRequest,
    ) -> Result<Page<Commission>> {
        let (me, mut reader) = (caller.member(), self.store.read());
        let mut rows = match filter.conversation.map(|id| id.parse()) {
            Some(Ok(id)) => reader.commissions_of_conversation(&id).await?,
            Some(Err(_)) => Vec::new(),
            None => reader.commissions(&me.id).await?,
        };
        rows.retain(|row| row.member_id == me.id && row.team_id == me.team_id);
        let key = |row: &CommissionRow| format!("{:019}.{}", i64::MAX.saturating_sub(row.created_at), row.id);
        let Page { items: rows, next_cursor } = page.slice(rows, key);
        let mut items = Vec::new();
        for row in rows {
            items.push(Commission::read(&mut reader, row).await?);
        }
        Ok(Page { items, next_cursor })
    }

    pub async fn add_commission(&self, caller: &Caller, new: NewCommission) -> Result<Commission> {
        let NewCommission { text: request, conversation, agent, as_is } = new;
        self.check_typed_request(caller, &request, as_is).await?;
        let (origin, agent) = match conversation {
            Some(_) if agent.is_some() => {
                return Err(Error::invalid("agent", "must not be given together with `conversation`"));
            }
            Some(id) => {
                let origin = self.own_conversation(caller, &id).await?;
                origin.require_home()?;
                (Some(origin.id().clone()), Some(origin.row().agent_id.to_string()))
            }
            None => (None, agent),
        };
        let own = self.own_box(caller, agent.as_deref()).await?;
        let row = self.store_commission(&own, origin, &request, false).await?;
        Commission::read(&mut self.store.read(), row).await
    }

    /// The text is for a model.
    pub(crate) async fn commission_from_tool(
        &self,
        own: &OwnBox,
        conversation: Option<ConversationId>,
        request: &str,
    ) -> Result<String> {
        check_request(request)?;
        self.count_per_hour(own.caller().member(), BY_AGENTS_PER_HOUR, "commissions from agents in an hour")?;
        let row = self.store_commission(own, conversation, request, true).await?;
        Ok(format!(
            "The Builder has taken over, so do no more about it. Its questions and its proposal reach your member \
             in this conversation and in their inbox, and nothing runs until they approve it: {}",
            self.public_url.join(&page_of(&row.id)).map(String::from).unwrap_or_default()
        ))
    }

    /// Opens the cases again and starts the tries anew. Nothing that a box can call does this.
    pub async fn revise_commission(
        &self,
        own: &OwnCommission,
        revision: CommissionRevision,
    ) -> Result<Commission> {
        let CommissionRevision { text: request, as_is } = revision;
        self.check_typed_request(own.caller(), &request, as_is).await?;
        self.own_box(own.caller(), Some(own.row().agent_id.as_str())).await?;
        let mut writer = self.store.write().await?;
        let mut row = present(&mut writer, &own.row().id).await?;
        if state_of(&row).has_ended() {
            return Err(BuilderError::Ended.into());
        }
        writer.remove_commission_drafts(&row.id).await?;
        (row.owed, row.cause) = (Some(briefing::revision(&request)), None);
        self.move_commission(&mut writer, &mut row, CommissionState::Working).await?;
        // What a turn handed in from here on would be for the request as it was.
        let running = running_conversation(&mut writer, &row).await?;
        writer.commit().await?;
        self.cancel_turns(running.as_slice()).await;
        Commission::read(&mut self.store.read(), row).await
    }

    /// Also declines a proposal. Its conversation and its drafts stay, to be read.
    pub async fn cancel_commission(&self, own: &OwnCommission) -> Result<Commission> {
        let mut writer = self.store.write().await?;
        let mut row = present(&mut writer, &own.row().id).await?;
        if state_of(&row).has_ended() {
            return Err(BuilderError::Ended.into());
        }
        self.move_commission(&mut writer, &mut row, CommissionState::Cancelled).await?;
        self.commit_without_builder(writer, &row.id).await?;
        Commission::read(&mut self.store.read(), row).await
    }

    /// With the Builder's conversation. What it has made stays.
    pub async fn remove_commission(&self, own: &OwnCommission) -> Result<()> {
        let mut writer = self.store.write().await?;
        let row = present(&mut writer, &own.row().id).await?;
        self.withdraw_items(&mut writer, &row.member_id, &page_of(&row.id)).await?;
        writer.remove_commission(&row.id).await?;
        let Some(conversation) = &row.conversation_id else {
            return self.commit_without_builder(writer, &row.id).await;
        };
        writer.remove_conversation(conversation).await?;
        self.commit_without_builder(writer, &row.id).await?;
        self.announce(Change::Removed(conversation.to_string()));
        self.delete_abandoned_attachments(Some(&row.member_id)).await;
        Ok(())
    }

    async fn check_typed_request(&self, caller: &Caller, request: &str, as_is: bool) -> Result<()> {
        check_request(request)?;
        if as_is { Ok(()) } else { self.hold_credentials(caller, Audience::OwnAgent, request).await }
    }

    /// The Builder's box and conversation are made when its first message is sent.
    async fn store_commission(
        &self,
        own: &OwnBox,
        origin_id: Option<ConversationId>,
        request: &str,
        by_agent: bool,
    ) -> Result<CommissionRow> {
        self.model_of(own).await?;
        let (me, now, request) = (own.caller().member(), self.clock.now(), request.trim());
        let mut row = CommissionRow {
            id: CommissionId::random(),
            team_id: me.team_id.clone(),
            team: me.team.clone(),
            member_id: me.id.clone(),
            agent_id: own.agent().id.clone(),
            agent: own.agent().name.clone(),
            request: request.to_owned(),
            by_agent,
            origin_id,
            conversation_id: None,
            state: String::new(),
            owed: Some(request.to_owned()),
            heard_seq: 0,
            last_seq: 0,
            is_running: false,
            cases: None,
            rewrites: 0,
            cause: None,
            created_at: now,
            changed_at: now,
        };
        let mut writer = self.store.write().await?;
        writer.member(&me.team_id, me.id.as_str()).await?.ok_or(Error::NotSignedIn)?;
        let all = writer.commissions(&me.id).await?.into_iter();
        let (ended, open): (Vec<_>, Vec<_>) = all.partition(|row| state_of(row).has_ended());
        if open.len() >= OPEN {
            return Err(Error::TooManyAtOnce { what: "open commissions", limit: OPEN });
        }
        for old in ended.iter().skip(KEPT - OPEN) {
            writer.remove_commission(&old.id).await?;
        }
        self.move_commission(&mut writer, &mut row, CommissionState::Working).await?;
        writer.commit().await?;
        Ok(row)
    }

    /// Stores the row. What the inbox said of it no longer holds.
    async fn move_commission(
        &self,
        writer: &mut Writer,
        row: &mut CommissionRow,
        state: CommissionState,
    ) -> Result<()> {
        (row.state, row.changed_at) = (state.to_string(), self.clock.now());
        writer.put_commission(row).await?;
        self.clock.wake_on_commit(writer);
        self.withdraw_items(writer, &row.member_id, &page_of(&row.id)).await
    }

    async fn tell_of_commission(
        &self,
        writer: &mut Writer,
        row: &CommissionRow,
        kind: ItemKind,
        title: &str,
        body: &str,
    ) -> Result<()> {
        let Some(member) = writer.member(&row.team_id, row.member_id.as_str()).await? else { return Ok(()) };
        let page = page_of(&row.id);
        let post =
            Post { agent: Some("Builder"), subject: Some(&page), ..Post::new(&member, kind, title, body) };
        self.post(writer, post).await.map(drop)
    }

    /// For the transaction that ends a commission.
    async fn commit_without_builder(&self, mut writer: Writer, id: &CommissionId) -> Result<()> {
        let boxes = scratch::discard_of(&mut writer, &Purpose::Builder(id.clone())).await?;
        writer.commit().await?;
        self.after_discarding(&boxes).await;
        Ok(())
    }
}

fn check_request(request: &str) -> Result<()> {
    if request.trim().is_empty() {
        return Err(Error::invalid("text", "must say what you want"));
    }
    fields::at_most("request", request.len(), REQUEST_BYTES)
}

fn state_of(row: &CommissionRow) -> CommissionState {
    CommissionState::of(&row.state)
}

fn page_of(id: &CommissionId) -> String {
    format!("/workshop/builder/{id}")
}

/// The Builder's, if a turn is open in it.
async fn running_conversation(reader: &mut Reader, row: &CommissionRow) -> Result<Option<ConversationRow>> {
    let Some(id) = row.conversation_id.as_ref().filter(|_| row.is_running) else { return Ok(None) };
    Ok(reader.conversation(id).await?)
}

/// The commission as it is in this transaction.
async fn present(reader: &mut Reader, id: &CommissionId) -> Result<CommissionRow> {
    reader.commission(id).await?.ok_or(Error::NotFound("commission"))
}
