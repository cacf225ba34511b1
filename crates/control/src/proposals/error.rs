//! Why something cannot be done with a proposal.

use super::ProposalState;
use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum ProposalError {
    /// Holds the kind of thing that is no longer as the proposal has it.
    Changed(&'static str),
    UsedSince,
    Is(ProposalState),
}

impl ProposalError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        let of = |code, cause: &str, remedy: &str| {
            Explanation { kind: ErrorKind::Conflict, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::Changed(what) => of("changed_meanwhile",
                &format!("The {what} is no longer as this proposal has it, so nothing was changed."),
                "Make the change by hand, or start a new review with `rowhouse optimize`."),
            Self::UsedSince => of("changed_meanwhile",
                "This grant has been used since the proposal was made, so nothing was changed.",
                "Dismiss the proposal."),
            Self::Is(ProposalState::Rejected) => of("proposal_state",
                "The Optimizer has rejected this change, so it is not on offer.",
                "See its evidence for why. To make the change all the same, make it by hand."),
            Self::Is(ProposalState::Accepted) => of("proposal_state",
                "This proposal has been accepted.",
                "Undo it if you do not want its change."),
            Self::Is(state) => of("proposal_state",
                &format!("This proposal is {state}, so its change is not in force."),
                "Accept it if you want that change."),
        }
    }
}

impl From<ProposalError> for Error {
    fn from(error: ProposalError) -> Self {
        Self::Proposal(error)
    }
}
