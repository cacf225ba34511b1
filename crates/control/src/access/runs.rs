//! For whom an unattended run acts, and whose a schedule is.

use rowhouse_contract::ids::{MemberId, TeamId};
use rowhouse_store::{RunRow, ScheduleRow};

use super::caller::Ground;
use super::{Agency, Caller, OwnBox};
use crate::sign_in::Lapse;
use crate::{Control, Error, Result};

/// One of the caller's schedules, as it was when access was checked.
pub struct OwnSchedule {
    caller: Caller,
    row: ScheduleRow,
}

impl OwnSchedule {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &ScheduleRow {
        &self.row
    }
}

impl Control {
    /// By id or name. No role opens another member's schedule.
    pub async fn own_schedule(&self, caller: &Caller, schedule: &str) -> Result<OwnSchedule> {
        let me = caller.member();
        let row = self.store.read().schedule(&me.team_id, &me.id, &crate::memory::name_key(schedule)).await?;
        Ok(OwnSchedule { caller: caller.clone(), row: row.ok_or(Error::NotFound("schedule"))? })
    }

    /// A run has the rights that its member has as it starts. `None` if they are suspended or have left.
    pub(crate) async fn box_of_run(&self, run: &RunRow) -> Result<Option<OwnBox>> {
        let Some(caller) = self.caller_for(&run.team_id, &run.member_id).await? else { return Ok(None) };
        self.own_box(&caller, Some(run.agent_id.as_str())).await.map(Some)
    }

    /// For what an agent sets going in the workshop, which then runs as the member would have it run.
    pub(crate) async fn own_box_of(&self, agency: &Agency) -> Result<OwnBox> {
        let holder = agency.holder();
        let caller = self.caller_for(&holder.team_id, &holder.id).await?.ok_or(Error::NotSignedIn)?;
        self.own_box(&caller, Some(agency.agent().id.as_str())).await
    }

    /// For what is done for a member who is not calling. It rests on nothing but their place in the team.
    pub(crate) async fn caller_for(&self, team: &TeamId, member: &MemberId) -> Result<Option<Caller>> {
        let announced = self.revocations.count();
        let member = self.store.read().member(team, member.as_str()).await?;
        let member = member.filter(|it| !Lapse::stored(it.lapse.as_deref()).is_some_and(Lapse::has_left));
        Ok(member.map(|member| self.caller(member, Ground::Run, announced)))
    }
}
