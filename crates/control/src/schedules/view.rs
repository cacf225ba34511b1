//! A schedule as its member sees it.

use rowhouse_store::{Reader, ScheduleRow};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::firing::FAILURES;
use super::{ScheduleTiming, Timetable};
use crate::channels::Channel;
use crate::runs::{Run, latest_runs, read_channels};
use crate::{Result, Timestamp};

#[derive(Serialize, ToSchema)]
pub struct Schedule {
    id: String,
    name: String,
    /// Empty if it starts a workflow.
    prompt: String,
    /// The name of the workflow that it starts.
    #[schema(required)]
    workflow: Option<String>,
    /// For that workflow.
    #[schema(value_type = HashMap<String, Value>)]
    inputs: Map<String, Value>,
    when: ScheduleTiming,
    /// `when`, in English.
    description: String,
    time_zone: String,
    agent: String,
    /// The id of the project that it runs in.
    #[schema(required)]
    project: Option<String>,
    /// Where an answer is announced, besides the inbox. Null for wherever you can be reached.
    #[schema(required)]
    channels: Option<Vec<Channel>>,
    limit_minutes: u32,
    /// The agent made it and you have not changed it, so the agent may also remove it.
    by_agent: bool,
    state: ScheduleState,
    /// Null unless it is active.
    #[schema(required)]
    next_at: Option<Timestamp>,
    #[schema(required)]
    last_run: Option<Run>,
    created_at: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleState {
    Active,
    Paused,
    /// Paused, because three runs in a row have failed.
    Failed,
    /// It has no further time.
    Finished,
}

impl ScheduleState {
    pub(super) fn of(row: &ScheduleRow) -> Self {
        match (row.paused, row.next_at) {
            (true, _) if row.failures >= FAILURES => Self::Failed,
            (true, _) => Self::Paused,
            (false, Some(_)) => Self::Active,
            (false, None) => Self::Finished,
        }
    }
}

pub(crate) async fn view(reader: &mut Reader, row: ScheduleRow) -> Result<Schedule> {
    let last_run = latest_runs(reader, row.id.as_str(), (i64::MAX, ""), 1).await?.pop();
    let (timetable, state) = (Timetable::of(&row), ScheduleState::of(&row));
    Ok(Schedule {
        id: row.id.to_string(),
        name: row.name,
        prompt: row.prompt,
        workflow: row.workflow,
        inputs: serde_json::from_str(&row.inputs)?,
        when: timetable.timing(),
        description: timetable.describe(),
        time_zone: row.time_zone,
        agent: row.agent,
        project: row.project_id.map(|id| id.to_string()),
        channels: row.channels.as_deref().map(read_channels),
        limit_minutes: row.limit_minutes,
        by_agent: row.by_agent,
        state,
        next_at: row.next_at.map(Timestamp),
        last_run,
        created_at: Timestamp(row.created_at),
    })
}
