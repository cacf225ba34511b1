//! Who may see an approval, and who may decide it.

use rowhouse_store::{ApprovalRow, MemberRow, Reader};

use super::{OwnBox, Role, shares};
use crate::egress::Approver;
use crate::{Control, Error, Result};

impl Control {
    /// The own box of the member whose box asks, with that agent, for what is done for them unasked.
    pub(crate) async fn box_beside(&self, approval: &ApprovalRow) -> Result<Option<OwnBox>> {
        let Some(member) = approval.holder.member() else { return Ok(None) };
        let Some(caller) = self.caller_for(&approval.team_id, member).await? else { return Ok(None) };
        self.own_box(&caller, Some(&approval.agent)).await.map(Some)
    }
}

/// A member who may decide one approval.
pub(crate) struct Decider(MemberRow);

impl Decider {
    /// `me` is a caller, in any of their teams. An approval shows a path or arguments, so it is seen by those who
    /// work in its box, and by an admin only if it is an admin's to decide.
    pub(crate) async fn of(reader: &mut Reader, me: &MemberRow, approval: &ApprovalRow) -> Result<Self> {
        let is_seen = approval.holder.is(&me.id)
            || Approver::of(&approval.approver) == Approver::Admin && Role::of(me) >= Role::Admin
            || shares(reader, me, &approval.holder).await?;
        if approval.team_id != me.team_id || !is_seen {
            return Err(Error::NotFound("approval"));
        }
        Self::require_role(me, approval).map(|()| Self(me.clone()))
    }

    /// What it takes to decide an approval that one sees.
    pub(crate) fn require_role(me: &MemberRow, approval: &ApprovalRow) -> Result<()> {
        match Approver::of(&approval.approver) {
            Approver::Member => Role::of(me).require_work(),
            Approver::Admin if Role::of(me) < Role::Admin => Err(Error::NeedsRole("an admin")),
            Approver::Admin => Ok(()),
        }
    }

    /// A shared box has no scope of its own, so what lasts is a rule of its agent or its team, which only an admin
    /// may make.
    pub(crate) fn may_make_it_last(me: &MemberRow, approval: &ApprovalRow) -> bool {
        !approval.holder.is_shared() || Role::of(me) >= Role::Admin
    }

    pub(crate) fn member(&self) -> &MemberRow {
        &self.0
    }
}
