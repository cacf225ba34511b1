//! Whose a commission is, and for whom the Builder works.

use rowhouse_store::CommissionRow;

use super::{Caller, OwnBox};
use crate::{Control, Error, Result};

/// One of the caller's commissions, as it was when access was checked.
pub struct OwnCommission {
    caller: Caller,
    row: CommissionRow,
}

impl OwnCommission {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &CommissionRow {
        &self.row
    }
}

impl Control {
    /// No role opens another member's.
    pub async fn own_commission(&self, caller: &Caller, id: &str) -> Result<OwnCommission> {
        let (me, id) = (caller.member(), id.parse().map_err(|_| Error::NotFound("commission"))?);
        let found = self.store.read().commission(&id).await?;
        let row = found.filter(|row| row.member_id == me.id && row.team_id == me.team_id);
        Ok(OwnCommission { caller: caller.clone(), row: row.ok_or(Error::NotFound("commission"))? })
    }

    /// With the rights that its member has now.
    pub(crate) async fn box_of_commission(&self, row: &CommissionRow) -> Result<OwnBox> {
        let caller = self.caller_for(&row.team_id, &row.member_id).await?;
        let caller = caller.ok_or(crate::builder::BuilderError::MemberAway)?;
        self.own_box(&caller, Some(row.agent_id.as_str())).await
    }
}
