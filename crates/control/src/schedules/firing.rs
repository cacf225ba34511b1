//! Turning due times into runs, and pausing a schedule whose runs keep failing.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_store::{ScheduleRow, Writer};

use super::Timetable;
use crate::runs::{NewRun, Run, RunSource, RunState, read_channels};
use crate::workflows::{NewWorkflowRun, WorkflowSource, started_by};
use crate::{Control, Result};

/// The failed runs in a row that pause a schedule.
pub(super) const FAILURES: u32 = 3;

/// The schedules in one transaction, for which every other change waits.
const BATCH: usize = 25;

impl Control {
    pub(crate) async fn tend_schedules(self: Arc<Self>) {
        self.clock.keep("schedules", || self.fire_due_schedules()).await;
    }

    /// Every edge does this. The run and the schedule's next time are one transaction, in which the schedule is also
    /// read, so each due time makes exactly one run.
    async fn fire_due_schedules(&self) -> Result<Option<i64>> {
        let first = self.store.read().first_schedule_time().await?;
        if first.is_some_and(|first| first <= self.clock.now()) {
            let (mut writer, now) = (self.store.write().await?, self.clock.now());
            for mut row in writer.due_schedules(now, BATCH).await? {
                let due_at = row.next_at.unwrap_or(now);
                // From now and not from the due time, so that one run makes up for all that were missed.
                row.next_at = Timetable::of(&row).next_after(now);
                writer.put_schedule(&row).await?;
                // Last, as a run that fails at once may pause the schedule.
                self.queue_run_of(&mut writer, &row, due_at).await?;
            }
            writer.commit().await?;
        }
        Ok(first)
    }

    pub(super) async fn queue_run_of(
        &self,
        writer: &mut Writer,
        row: &ScheduleRow,
        due_at: i64,
    ) -> Result<Run> {
        let channels = row.channels.as_deref().map(read_channels);
        if let Some(id) = &row.workflow_id {
            let workflow = started_by(writer, id).await?;
            let run = NewWorkflowRun {
                source: WorkflowSource::Schedule,
                source_id: Some(row.id.as_str()),
                inputs: serde_json::from_str(&row.inputs)?,
                payload: None,
                channels: channels.as_deref(),
                due_at,
                held: None,
            };
            return self.queue_workflow_run(writer, &workflow, run).await.map(Run::from);
        }
        let run = NewRun {
            source: RunSource::Schedule,
            source_id: row.id.as_str(),
            team: &row.team_id,
            member: &row.member_id,
            agent: &row.agent_id,
            project: row.project_id.as_ref(),
            title: &row.name,
            prompt: &row.prompt,
            channels: channels.as_deref(),
            time_limit: Duration::from_mins(row.limit_minutes.into()),
            due_at,
        };
        self.queue_run(writer, run).await.map(Run::from)
    }
}

/// For the transaction that ends one of its runs. Says whether this has paused the schedule.
pub(crate) async fn count_failure(writer: &mut Writer, schedule: &str, outcome: RunState) -> Result<bool> {
    let Some(mut row) = writer.find_schedule(schedule).await?.filter(|row| !row.paused) else {
        return Ok(false);
    };
    row.failures = match outcome {
        RunState::Failed => row.failures + 1,
        RunState::Delivered | RunState::Silent if row.failures > 0 => 0,
        _ => return Ok(false),
    };
    if row.failures >= FAILURES {
        (row.paused, row.next_at) = (true, None);
    }
    writer.put_schedule(&row).await?;
    Ok(row.paused)
}

pub(crate) fn paused_notice(name: &str) -> String {
    format!("{name} failed {FAILURES} times in a row, and is paused until you resume it")
}
