//! Accepting, dismissing and undoing. A change and its proposal's new state are one transaction.

use rowhouse_store::{ProposalRow, Writer};
use serde::Deserialize;
use utoipa::ToSchema;

use super::finding::{Deed, Finding};
use super::{PAGE, Proposal, ProposalError, ProposalState, Way};
use crate::access::{Caller, OwnProposal};
use crate::{Control, Error, Result};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposalDecision {
    action: ProposalAction,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProposalAction {
    /// Also one that was dismissed or undone.
    Accept,
    Dismiss,
    Undo,
}

/// A decision that is yet to be stored.
pub(super) struct Deciding<'a> {
    control: &'a Control,
    own: &'a OwnProposal,
    decided: ProposalRow,
    pub(super) caller: &'a Caller,
    pub(super) way: Way,
}

impl Control {
    /// The change is the caller's own: it is checked and audited as if they had made it by hand.
    pub async fn decide_proposal(&self, own: &OwnProposal, decision: ProposalDecision) -> Result<Proposal> {
        use ProposalState::{Accepted, Dismissed, Open, Undone};
        let (state, way) = match (decision.action, ProposalState::of(&own.row().state)) {
            (ProposalAction::Accept, Open | Dismissed | Undone) => (Accepted, Way::Forth),
            (ProposalAction::Undo, Accepted) => (Undone, Way::Back),
            (ProposalAction::Dismiss, Open) => (Dismissed, Way::Back),
            (ProposalAction::Dismiss, Dismissed | Undone) => return Proposal::of(own.row()),
            (_, state) => return Err(ProposalError::Is(state).into()),
        };
        let decided =
            ProposalRow { state: state.to_string(), changed_at: self.clock.now(), ..own.row().clone() };
        let deciding = Deciding { control: self, own, decided, caller: own.caller(), way };
        let deed = Finding::of(own.row())?.deed.filter(|_| state != Dismissed);
        if deed.is_some() {
            own.caller().role().require_work()?;
        }
        match deed {
            None => deciding.begin().await?.commit().await?,
            Some(Deed::Withdraw(withdrawal)) => self.withdraw_grant(&deciding, withdrawal).await?,
            Some(Deed::Mend(mending)) => {
                self.mend_schedule(deciding.begin().await?, own.caller(), *mending, way).await?;
            }
            Some(Deed::Merge(merge)) => {
                self.merge_notes(deciding.begin().await?, own.caller(), merge, way).await?;
            }
            Some(Deed::AddSkill(skill)) => self.add_proposed_skill(&deciding, skill).await?,
            Some(Deed::Revise(revision)) => self.revise_workflow(&deciding, revision).await?,
            Some(Deed::SwitchModel(switch)) => self.switch_model(&deciding, switch).await?,
        }
        Proposal::of(&deciding.decided)
    }

    /// Takes the item out of the inbox once no proposal is open.
    pub(super) async fn tidy_proposals_item(&self, writer: &mut Writer, caller: &Caller) -> Result<()> {
        let (me, open) = (caller.member(), Some(ProposalState::Open.to_string()));
        if writer.proposals(me, open, (i64::MAX, ""), 1).await?.is_empty() {
            for item in writer.unhandled_items_about(&me.id, PAGE).await? {
                if item.team_id == me.team_id {
                    self.move_item(writer, item, crate::inbox::ItemState::Done, None).await?;
                }
            }
        }
        Ok(())
    }
}

impl Deciding<'_> {
    /// The transaction for the change, which has the proposal's new state in it.
    pub(super) async fn begin(&self) -> Result<Writer> {
        let mut writer = self.control.store.write().await?;
        let stored = writer.proposal(self.caller.member(), self.decided.id.as_str()).await?;
        let state = stored.ok_or(Error::NotFound("proposal"))?.state;
        if state != self.own.row().state {
            return Err(ProposalError::Is(ProposalState::of(&state)).into());
        }
        writer.put_proposal(&self.decided).await?;
        self.control.tidy_proposals_item(&mut writer, self.caller).await?;
        Ok(writer)
    }
}
