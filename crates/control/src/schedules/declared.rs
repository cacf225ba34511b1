//! The schedule that a workflow's definition declares. It is an ordinary one, which its member can change or delete.

use rowhouse_contract::text::head;
use rowhouse_store::{MemberRow, ScheduleRow, WorkflowRow, Writer};
use rowhouse_workshop::workflow::Timing;

use super::{NewSchedule, ScheduleTiming};
use crate::access::OwnBox;
use crate::memory::name_key;
use crate::{Control, Result, audit};

/// Of a workflow's name, which leaves room for a number.
const NAME_BYTES: usize = 56;

impl Control {
    /// It has the default of each input, and a name that is yet to be chosen.
    pub(crate) fn schedule_from(&self, own: &OwnBox, timing: &Timing) -> Result<ScheduleRow> {
        let when = match &timing.cron {
            Some(text) => ScheduleTiming::Cron(text.clone()),
            None => ScheduleTiming::EveryMinutes(timing.every_minutes.unwrap_or_default()),
        };
        let new = NewSchedule {
            time_zone: timing.time_zone.clone(),
            ..NewSchedule::plain("workflow".into(), when)
        };
        let row = new.into_taskless_row(own.caller().member(), own.agent(), self.clock.now())?;
        Ok(ScheduleRow { declared: true, ..row })
    }

    /// For when the timing that a workflow declares has changed. A pause, and all else that its member has set, stay.
    pub(crate) async fn declare_schedule(
        &self,
        writer: &mut Writer,
        own: &OwnBox,
        workflow: &WorkflowRow,
        timing: Option<&Timing>,
    ) -> Result<()> {
        let me = own.caller().member();
        let all = writer.schedules(&me.id).await?;
        let stored = all.iter().find(|row| row.declared && row.workflow_id.as_ref() == Some(&workflow.id));
        let wanted = timing.map(|timing| self.schedule_from(own, timing)).transpose()?;
        match (stored.cloned(), wanted) {
            (None, None) => Ok(()),
            (None, Some(wanted)) => {
                let name = free_name(&workflow.name, me, &all);
                let workflow_id = Some(workflow.id.clone());
                let row = ScheduleRow { name_key: name_key(&name), name, workflow_id, ..wanted };
                self.store_new_schedule(writer, &row, me.into()).await
            }
            (Some(row), Some(ScheduleRow { cron, every_minutes, anchor, time_zone, next_at, .. })) => {
                let next_at = next_at.filter(|_| !row.paused);
                let row = ScheduleRow { cron, every_minutes, anchor, time_zone, next_at, ..row };
                self.store_schedule(writer, &row).await?;
                audit::record(writer, me, "schedule.change", row.id.as_str(), &row.agent).await
            }
            (Some(row), None) => {
                writer.remove_schedule(&row.id).await?;
                audit::record(writer, me, "schedule.remove", row.id.as_str(), &row.agent).await
            }
        }
    }
}

/// The workflow's, with a number if another schedule has that.
fn free_name(workflow: &str, me: &MemberRow, all: &[ScheduleRow]) -> String {
    let stem = head(workflow, NAME_BYTES);
    let is_free =
        |name: &String| !all.iter().any(|row| row.team_id == me.team_id && row.name_key == name_key(name));
    let numbered = (2..all.len() + 2).map(|number| format!("{stem} {number}"));
    std::iter::once(stem.to_owned()).chain(numbered).find(is_free).unwrap_or_default()
}
