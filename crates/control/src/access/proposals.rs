//! Whose a proposal is.

use rowhouse_store::ProposalRow;

use super::Caller;
use crate::{Control, Error, Result};

/// One of the caller's proposals, as it was when access was checked.
pub struct OwnProposal {
    caller: Caller,
    row: ProposalRow,
}

impl OwnProposal {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &ProposalRow {
        &self.row
    }
}

impl Control {
    /// No role opens another member's.
    pub async fn own_proposal(&self, caller: &Caller, id: &str) -> Result<OwnProposal> {
        let row = self.store.read().proposal(caller.member(), id).await?;
        Ok(OwnProposal { caller: caller.clone(), row: row.ok_or(Error::NotFound("proposal"))? })
    }
}
