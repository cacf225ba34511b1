//! Schedules: a prompt, and the times at which an agent is given it in an [unattended run](crate::runs).
//! One may start a [workflow](crate::workflows) instead.

mod declared;
mod error;
mod firing;
mod mending;
mod spec;
mod timing;
mod tool;
mod view;

use rowhouse_store::{Reader, ScheduleRow, Writer};

pub use self::error::ScheduleError;
pub(crate) use self::firing::{count_failure, paused_notice};
pub(crate) use self::mending::Mending;
pub use self::spec::{NewSchedule, ScheduleChange};
pub use self::timing::{NewSchedulePreview, SchedulePreview, ScheduleTiming, Timetable};
pub(crate) use self::view::view;
pub use self::view::{Schedule, ScheduleState};
use crate::access::{Caller, OwnSchedule};
use crate::audit::{self, Actor};
use crate::runs::Run;
use crate::workflows::{Venue, kept_inputs};
use crate::{Control, Error, Page, PageRequest, Result};

/// Of one member, in all their teams.
const SCHEDULES: usize = 50;

impl Control {
    /// By name.
    pub async fn schedules(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Schedule>> {
        let (mut reader, me) = (self.store.read(), caller.member());
        let mut rows = reader.schedules(&me.id).await?;
        rows.retain(|row| row.team_id == me.team_id);
        let Page { items: rows, next_cursor } = page.slice(rows, |row| row.name_key.clone());
        let mut items = Vec::new();
        for row in rows {
            items.push(view(&mut reader, row).await?);
        }
        Ok(Page { items, next_cursor })
    }

    pub async fn schedule(&self, own: &OwnSchedule) -> Result<Schedule> {
        view(&mut self.store.read(), own.row().clone()).await
    }

    pub async fn add_schedule(&self, caller: &Caller, mut new: NewSchedule) -> Result<Schedule> {
        let Venue { own, project, workflow } =
            self.venue(caller, new.agent.as_deref(), new.project.as_deref(), new.workflow.as_deref()).await?;
        let (inputs, project) = (std::mem::take(&mut new.inputs), project.map(|it| it.id));
        let mut row = new.into_row(caller.member(), own.agent(), project, workflow, self.clock.now())?;
        let mut writer = self.store.write().await?;
        row.inputs = kept_inputs(&mut writer, row.workflow_id.as_ref(), inputs).await?;
        self.store_new_schedule(&mut writer, &row, caller.member().into()).await?;
        writer.commit().await?;
        view(&mut self.store.read(), row).await
    }

    /// A run that is queued or going on stays as it is.
    pub async fn change_schedule(&self, own: &OwnSchedule, mut change: ScheduleChange) -> Result<Schedule> {
        let mut writer = self.store.write().await?;
        let mut before = present(&mut writer, own).await?;
        if let Some(inputs) = change.inputs.take() {
            before.inputs = kept_inputs(&mut writer, before.workflow_id.as_ref(), inputs).await?;
        }
        // It is now the member's, so that its agent cannot undo what they chose by replacing it.
        let row = ScheduleRow { by_agent: false, ..change.apply(before, self.clock.now())? };
        self.store_schedule(&mut writer, &row).await?;
        audit::record(&mut writer, own.caller().member(), "schedule.change", row.id.as_str(), &row.agent)
            .await?;
        writer.commit().await?;
        view(&mut self.store.read(), row).await
    }

    /// Its history goes with it, and a run that is going on is stopped. Its conversations stay, and so do a
    /// workflow's runs, which are the workflow's.
    pub async fn remove_schedule(&self, own: &OwnSchedule) -> Result<()> {
        let mut writer = self.store.write().await?;
        let row = present(&mut writer, own).await?;
        self.commit_schedule_removal(writer, &row, own.caller().member().into()).await
    }

    /// Also while it is paused. Its own times stay as they are.
    pub async fn run_schedule(&self, own: &OwnSchedule) -> Result<Run> {
        self.own_box(own.caller(), Some(own.row().agent_id.as_str())).await?;
        let mut writer = self.store.write().await?;
        let row = present(&mut writer, own).await?;
        let id = row.id.as_str();
        if writer.count_open_runs(id).await? + writer.count_open_workflow_runs(id).await? > 0 {
            return Err(ScheduleError::Running.into());
        }
        let run = self.queue_run_of(&mut writer, &row, self.clock.now()).await?;
        writer.commit().await?;
        Ok(run)
    }

    /// The latest first.
    pub async fn schedule_runs(&self, own: &OwnSchedule, page: &PageRequest) -> Result<Page<Run>> {
        self.runs_of(own.row().id.as_str(), page).await
    }

    async fn store_new_schedule(&self, writer: &mut Writer, row: &ScheduleRow, by: Actor<'_>) -> Result<()> {
        // Whoever has just been taken out of the team must leave nothing behind in it.
        writer.member(&row.team_id, row.member_id.as_str()).await?.ok_or(Error::NotSignedIn)?;
        if writer.schedules(&row.member_id).await?.len() >= SCHEDULES {
            return Err(Error::TooMany { what: "schedules", limit: SCHEDULES });
        }
        self.store_schedule(writer, row).await?;
        audit::record(writer, by, "schedule.add", row.id.as_str(), &row.agent).await
    }

    async fn store_schedule(&self, writer: &mut Writer, row: &ScheduleRow) -> Result<()> {
        let same = writer.schedule(&row.team_id, &row.member_id, &row.name_key).await?;
        if same.is_some_and(|same| same.id != row.id) {
            return Err(Error::NameTaken { what: "schedule", name: row.name.clone() });
        }
        self.clock.wake_on_commit(writer);
        Ok(writer.put_schedule(row).await?)
    }

    async fn commit_schedule_removal(
        &self,
        mut writer: Writer,
        row: &ScheduleRow,
        by: Actor<'_>,
    ) -> Result<()> {
        writer.remove_schedule(&row.id).await?;
        audit::record(&mut writer, by, "schedule.remove", row.id.as_str(), &row.agent).await?;
        self.commit_without_runs(writer, row.id.as_str()).await
    }
}

/// The schedule as it is in this transaction.
async fn present(reader: &mut Reader, own: &OwnSchedule) -> Result<ScheduleRow> {
    reader.find_schedule(own.row().id.as_str()).await?.ok_or(Error::NotFound("schedule"))
}
