//! What a review finds, as it is stored in a proposal.

use rowhouse_store::ProposalRow;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::grants::Withdrawal;
use super::models::ModelSwitch;
use super::routines::NewSkill;
use super::workflows::Revision;
use crate::memory::NoteMerge;
use crate::schedules::Mending;
use crate::{Error, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Finding {
    /// From [`digest`]. It outlasts the rest, so that what was dismissed does not return.
    pub(super) about: String,
    pub(super) title: String,
    pub(super) evidence: Vec<String>,
    /// `deed`, in words.
    pub(super) change: String,
    pub(super) texts: Vec<ProposalText>,
    pub(super) links: Vec<ProposalLink>,
    /// `None` for what was tried and rejected.
    pub(super) deed: Option<Deed>,
    /// For evidence that costs money: a digest of all that went into it, so that it is not bought again.
    pub(super) basis: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Deed {
    Withdraw(Withdrawal),
    Mend(Box<Mending>),
    Merge(NoteMerge),
    AddSkill(NewSkill),
    Revise(Revision),
    SwitchModel(ModelSwitch),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Forth,
    Back,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ProposalText {
    /// What it is the text of.
    pub(super) label: String,
    /// Empty for what is added.
    pub(super) before: String,
    /// Empty for what is deleted.
    pub(super) after: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ProposalLink {
    pub(super) label: String,
    /// A path in the web app.
    pub(super) page: String,
}

impl Finding {
    pub(super) fn of(row: &ProposalRow) -> Result<Self> {
        Ok(serde_json::from_str(row.finding.as_deref().ok_or(Error::NotFound("proposal"))?)?)
    }

    /// Whether whoever has read the one has agreed to the other.
    pub(super) fn does_the_same_as(&self, other: &Self) -> bool {
        let deed = |finding: &Self| serde_json::to_value(&finding.deed).ok();
        deed(self) == deed(other)
    }
}

impl Way {
    /// What must be there, and what takes its place.
    pub(crate) fn order<T>(self, before: T, after: T) -> (T, T) {
        if self == Self::Forth { (before, after) } else { (after, before) }
    }
}

pub(super) fn digest<const N: usize>(parts: [&str; N]) -> String {
    hex::encode(Sha256::digest(parts.join("\0")))
}
