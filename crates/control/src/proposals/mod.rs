//! The Optimizer: it reviews what one member has done in a team, and proposes changes with their evidence.
//!
//! A review changes nothing but its proposals, and each of those is that member's alone. A proposal holds its whole
//! change, with what was there before. So accepting does what was shown or nothing, and undoing is the same in reverse.

mod deciding;
mod error;
mod finding;
mod grants;
mod models;
mod notes;
mod reviewing;
mod routines;
mod schedules;
mod trials;
mod uses;
mod weekly;
mod workflows;

use rowhouse_store::ProposalRow;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::deciding::{ProposalAction, ProposalDecision};
pub use self::error::ProposalError;
use self::finding::Finding;
pub(crate) use self::finding::Way;
pub use self::finding::{ProposalLink, ProposalText};
pub(crate) use self::uses::{Use, note_use};
pub use self::weekly::{OptimizerSettings, OptimizerStatus};
use crate::access::{Caller, OwnProposal};
use crate::words::words;
use crate::{Control, Page, PageRequest, Result, Timestamp};

/// In the web app, and the subject of the item in the inbox.
const PAGE: &str = "/workshop/proposals";

words! {
    pub enum ProposalKind {
        CheaperModel = "cheaper_model",
        UnusedGrant = "unused_grant",
        FailingSchedule = "failing_schedule",
        RepeatedCalls = "repeated_calls",
        DuplicateNotes = "duplicate_notes",
    }
}

words! {
    pub enum ProposalState {
        Open = "open",
        Accepted = "accepted",
        Dismissed = "dismissed",
        Undone = "undone",
        /// A model that the Optimizer has tried, and advises against. It cannot be accepted.
        Rejected = "rejected",
    }
}

impl ProposalState {
    /// A review leaves such a one alone, and does not propose the same again.
    fn is_decided(self) -> bool {
        !matches!(self, Self::Open | Self::Rejected)
    }
}

/// Its words may quote an agent's. Show them as text, with invisible characters spelled out.
#[derive(Serialize, ToSchema)]
pub struct Proposal {
    id: String,
    kind: ProposalKind,
    state: ProposalState,
    title: String,
    /// A sentence each.
    evidence: Vec<String>,
    /// What accepting it does. Empty if it is rejected.
    change: String,
    /// What it would add, replace or delete, word for word.
    texts: Vec<ProposalText>,
    /// Where the evidence is.
    links: Vec<ProposalLink>,
    created_at: Timestamp,
    /// When it was decided or, until then, last found.
    changed_at: Timestamp,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ProposalFilter {
    #[param(nullable = false)]
    state: Option<ProposalState>,
}

impl Proposal {
    pub(crate) fn of(row: &ProposalRow) -> Result<Self> {
        let Finding { title, evidence, change, texts, links, .. } = Finding::of(row)?;
        Ok(Self {
            id: row.id.to_string(),
            kind: ProposalKind::of(&row.kind),
            state: ProposalState::of(&row.state),
            title,
            evidence,
            change,
            texts,
            links,
            created_at: Timestamp(row.created_at),
            changed_at: Timestamp(row.changed_at),
        })
    }
}

impl Control {
    /// The latest first.
    pub async fn proposals(
        &self,
        caller: &Caller,
        filter: ProposalFilter,
        page: &PageRequest,
    ) -> Result<Page<Proposal>> {
        let state = filter.state.map(|state| state.to_string());
        let rows = self.store.read().proposals(caller.member(), state, page.before()?, page.rows()).await?;
        let Page { items, next_cursor } = page.cut(rows, |row| format!("{}.{}", row.created_at, row.id));
        Ok(Page { items: items.iter().map(Proposal::of).collect::<Result<_>>()?, next_cursor })
    }

    pub fn proposal(&self, own: &OwnProposal) -> Result<Proposal> {
        Proposal::of(own.row())
    }
}
