//! Who sees an operation: whoever may work in its box, or with no box the operator. No role opens another's.

use rowhouse_contract::ids::OperationId;
use rowhouse_store::{MemberRow, OperationFilter, OperationRow};

use super::Caller;
use crate::operations::Operation;
use crate::{Control, Error, Result};

/// An operation that the caller may follow, as it was when access was checked.
pub struct SeenOperation {
    caller: Caller,
    row: OperationRow,
}

impl SeenOperation {
    pub fn operation(self) -> Operation {
        self.row.into()
    }

    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &OperationRow {
        &self.row
    }
}

impl Caller {
    /// The member, and whether they have a part in shared boxes.
    pub(crate) fn onlooker(&self) -> (&MemberRow, bool) {
        (self.member(), self.role().may_work())
    }
}

impl Control {
    pub async fn seen_operation(&self, caller: &Caller, id: &str) -> Result<SeenOperation> {
        let id: OperationId = id.parse().map_err(|_| Error::NotFound("operation"))?;
        let filter = OperationFilter { id: id.as_str(), ..OperationFilter::default() };
        let mut rows =
            self.store.read().operations_seen_by(caller.onlooker(), filter, (i64::MAX, ""), 1).await?;
        Ok(SeenOperation { caller: caller.clone(), row: rows.pop().ok_or(Error::NotFound("operation"))? })
    }
}
