//! What the Optimizer proposes for a schedule that always fails, and taking that back.

use rowhouse_store::{ScheduleRow, Writer};
use serde::{Deserialize, Serialize};

use super::spec::LIMIT_MINUTES;
use super::{ScheduleState, Timetable};
use crate::access::Caller;
use crate::proposals::{ProposalError, Way};
use crate::{Control, Result, audit};

/// The rows have no next time, which is worked out when one is stored.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Mending {
    before: ScheduleRow,
    /// `None` deletes it.
    after: Option<ScheduleRow>,
}

impl Mending {
    /// With what it does, in words. `None` if its member has paused it, or resumed it since its last failure.
    pub(crate) fn of(row: &ScheduleRow, ran_out_of_time: bool) -> Option<(Self, String)> {
        let longer = (2 * row.limit_minutes).min(*LIMIT_MINUTES.end());
        let before = ScheduleRow { next_at: None, ..row.clone() };
        let changed = |paused, limit_minutes| {
            Some(ScheduleRow { paused, limit_minutes, failures: 0, by_agent: false, ..before.clone() })
        };
        let (after, words) = match ScheduleState::of(row) {
            ScheduleState::Paused | ScheduleState::Finished => return None,
            _ if row.failures == 0 => return None,
            _ if ran_out_of_time && longer > row.limit_minutes => (
                changed(false, longer),
                format!(
                    "Raises its time limit from {} to {longer} min, and has it go on.",
                    row.limit_minutes
                ),
            ),
            ScheduleState::Active => {
                (changed(true, row.limit_minutes), "Pauses it, until you resume it.".into())
            }
            ScheduleState::Failed => (
                None,
                "Deletes it, as its failures have paused it. An undo brings it back without its runs.".into(),
            ),
        };
        Some((Self { before, after }, words))
    }
}

impl Control {
    /// Commits `writer`, unless the schedule has changed.
    pub(crate) async fn mend_schedule(
        &self,
        mut writer: Writer,
        caller: &Caller,
        Mending { before, after }: Mending,
        way: Way,
    ) -> Result<()> {
        let (me, stored) = (caller.member(), writer.find_schedule(before.id.as_str()).await?);
        let has_recovered = way == Way::Forth && stored.as_ref().is_some_and(|row| row.failures == 0);
        let has_home = writer.agent(&before.team_id, before.agent_id.as_str()).await?.is_some()
            && match &before.project_id {
                Some(id) => writer.project(&me.team_id, &me.id, id.as_str()).await?.is_some(),
                None => true,
            };
        let has_its_workflow = match &before.workflow_id {
            Some(id) => writer.find_workflow(id).await?.is_some_and(|it| it.agent_id == before.agent_id),
            None => true,
        };
        let (from, to) = way.order(Some(before), after);
        if has_recovered
            || !has_home
            || !has_its_workflow
            || stored.as_ref().map(settings) != from.as_ref().map(settings)
        {
            return Err(ProposalError::Changed("schedule").into());
        }
        let now = self.clock.now();
        let to = to.map(|row| ScheduleRow {
            next_at: Timetable::of(&row).next_after(now).filter(|_| !row.paused),
            ..row
        });
        match (stored, to) {
            (Some(row), None) => return self.commit_schedule_removal(writer, &row, me.into()).await,
            (None, Some(row)) => self.store_new_schedule(&mut writer, &row, me.into()).await?,
            (Some(_), Some(row)) => {
                self.store_schedule(&mut writer, &row).await?;
                audit::record(&mut writer, me, "schedule.change", row.id.as_str(), &row.agent).await?;
            }
            (None, None) => {}
        }
        Ok(writer.commit().await?)
    }
}

/// All that a person has chosen, in a form to compare.
fn settings(row: &ScheduleRow) -> Option<String> {
    let (team, agent) = Default::default();
    serde_json::to_string(&ScheduleRow { team, agent, failures: 0, next_at: None, ..row.clone() }).ok()
}
