//! Whose checkpoints are: those of whoever may work in the box. Managing a box gives no right to them.

use rowhouse_contract::ids::BoxId;
use rowhouse_store::BoxRow;
use rowhouse_store::checkpoints::CheckpointRow;

use super::{Caller, OwnBox, shares};
use crate::{Control, Error, Result};

/// A box whose checkpoints the caller may list and add to.
pub struct SavableBox {
    caller: Caller,
    id: BoxId,
    /// `None` if it is shared.
    own: Option<OwnBox>,
}

/// The same, if they may also restore and delete them, and set the timer.
pub struct RestorableBox(SavableBox);

/// A checkpoint of a [`RestorableBox`].
pub struct OwnCheckpoint {
    of: RestorableBox,
    row: CheckpointRow,
}

impl SavableBox {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn id(&self) -> &BoxId {
        &self.id
    }

    pub(crate) fn own(&self) -> Option<&OwnBox> {
        self.own.as_ref()
    }

    pub(crate) fn is_restorable(&self) -> bool {
        self.own.is_some() || self.caller.admin().is_ok()
    }

    /// A restore undoes the work of everyone who shares a box, so that takes an admin, as a reset does.
    pub fn restorable(self) -> Result<RestorableBox> {
        if self.own.is_none() {
            self.caller.admin()?;
        }
        Ok(RestorableBox(self))
    }
}

impl RestorableBox {
    pub(crate) fn savable(&self) -> &SavableBox {
        &self.0
    }
}

impl OwnCheckpoint {
    pub(crate) fn of(&self) -> &SavableBox {
        self.of.savable()
    }

    pub(crate) fn row(&self) -> &CheckpointRow {
        &self.row
    }
}

impl Control {
    /// The box with this id, or else the caller's own with an agent.
    pub async fn savable_box(
        &self,
        caller: &Caller,
        agent: Option<&str>,
        id: Option<&str>,
    ) -> Result<SavableBox> {
        match (agent, id) {
            (Some(_), Some(_)) => Err(Error::invalid("box_id", "cannot go with `agent`")),
            (agent, None) => self.own_savable_box(caller, agent).await,
            (None, Some(id)) => {
                let id = id.parse().map_err(|_| Error::NotFound("box"))?;
                self.savable_box_by_id(caller, &id).await?.ok_or(Error::NotFound("box"))
            }
        }
    }

    pub async fn own_checkpoint(&self, caller: &Caller, id: &str) -> Result<OwnCheckpoint> {
        let missing = || Error::NotFound("checkpoint");
        let id = id.parse().map_err(|_| missing())?;
        let row = self.store.read().checkpoint(&id).await?.ok_or_else(missing)?;
        let of = self.savable_box_by_id(caller, &row.box_id).await?.ok_or_else(missing)?;
        Ok(OwnCheckpoint { of: of.restorable()?, row })
    }

    async fn own_savable_box(&self, caller: &Caller, agent: Option<&str>) -> Result<SavableBox> {
        let own = self.own_box(caller, agent).await?;
        Ok(SavableBox { caller: caller.clone(), id: own.id().clone(), own: Some(own) })
    }

    async fn savable_box_by_id(&self, caller: &Caller, id: &BoxId) -> Result<Option<SavableBox>> {
        let me = caller.member();
        let found = self.store.read().find_box(id).await?;
        let Some(row) = found.filter(|row| row.team_id == me.team_id) else { return Ok(None) };
        let is_mine = row.holder.is(&me.id);
        if !is_mine && !shares(&mut self.store.read(), me, &row.holder).await? {
            return Ok(None);
        }
        // The database knows the rooms and threads in a tree, and would be at odds with an older one.
        if row.purpose != BoxRow::HOME && !row.is_workbench() {
            return Err(Error::invalid(
                "box_id",
                "must be an agent's box or a workbench, as no other has checkpoints",
            ));
        }
        match row.agent_id.filter(|_| is_mine) {
            Some(agent) => self.own_savable_box(caller, Some(agent.as_str())).await.map(Some),
            None => Ok(Some(SavableBox { caller: caller.clone(), id: row.id, own: None })),
        }
    }
}
