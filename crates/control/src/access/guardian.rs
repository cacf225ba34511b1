//! Who may clear a box's mark.

use rowhouse_store::{BoxRow, MemberRow};

use super::{Caller, shares};
use crate::{Control, Error, Result};

/// A box whose mark the caller may clear.
pub struct MarkedBox {
    actor: MemberRow,
    row: BoxRow,
}

impl MarkedBox {
    pub(crate) fn actor(&self) -> &MemberRow {
        &self.actor
    }

    pub(crate) fn row(&self) -> &BoxRow {
        &self.row
    }
}

impl Control {
    /// For its holder, and for whoever shares it. An admin cannot see what is in another's box, so cannot vouch for it.
    pub async fn marked_box(&self, caller: &Caller, id: &str) -> Result<MarkedBox> {
        let id = id.parse().map_err(|_| Error::NotFound("box"))?;
        let (me, mut reader) = (caller.member(), self.store.read());
        let found = reader.find_box(&id).await?.filter(|row| row.team_id == me.team_id);
        let row = found.ok_or(Error::NotFound("box"))?;
        if !row.holder.is(&me.id) && !shares(&mut reader, me, &row.holder).await? {
            return Err(Error::NotFound("box"));
        }
        caller.role().require_work()?;
        Ok(MarkedBox { actor: me.clone(), row })
    }
}
