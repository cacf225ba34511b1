//! What a schedule is made of, and the checks on each part.

use std::ops::RangeInclusive;

use rowhouse_contract::ids::{ProjectId, ScheduleId};
use rowhouse_store::{AgentRow, MemberRow, ScheduleRow, WorkflowRow};
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{ScheduleTiming, Timetable};
use crate::channels::Channel;
use crate::memory::name_key;
use crate::runs::{TIME_LIMIT, write_channels};
use crate::{Error, Result, fields, zones};

const NAME_CHARS: usize = 60;
const PROMPT_BYTES: usize = 16 << 10;
pub(super) const LIMIT_MINUTES: RangeInclusive<u32> = 1..=240;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSchedule {
    pub(super) name: String,
    /// What the agent is asked at each run, in a conversation of its own. At most 16 KiB.
    pub(super) prompt: Option<String>,
    /// In the place of a prompt, the id or name of one of your workflows.
    pub(super) workflow: Option<String>,
    /// For each run of that workflow.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Value>)]
    pub(super) inputs: Map<String, Value>,
    pub(super) when: ScheduleTiming,
    /// An IANA name. By default, yours.
    pub(super) time_zone: Option<String>,
    /// By default the project's, or else the team's oldest.
    pub(super) agent: Option<String>,
    /// The id or name of a project to run in.
    pub(super) project: Option<String>,
    /// Where an answer is announced, besides the inbox. By default, wherever you can be reached.
    pub(super) channels: Option<Vec<Channel>>,
    /// How long a run may take: 15 by default, and at most 240.
    pub(super) limit_minutes: Option<u32>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleChange {
    name: Option<String>,
    prompt: Option<String>,
    /// For a workflow. They replace all that it has.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub(super) inputs: Option<Map<String, Value>>,
    when: Option<ScheduleTiming>,
    time_zone: Option<String>,
    /// Null for wherever you can be reached.
    #[serde(default, deserialize_with = "fields::nullable")]
    channels: Option<Option<Vec<Channel>>>,
    limit_minutes: Option<u32>,
    /// The times that pass during a pause are not made up for.
    paused: Option<bool>,
}

impl NewSchedule {
    pub(super) fn plain(name: String, when: ScheduleTiming) -> Self {
        let (prompt, workflow, inputs, time_zone, agent, project, channels, limit_minutes) =
            Default::default();
        Self { name, prompt, workflow, inputs, when, time_zone, agent, project, channels, limit_minutes }
    }

    /// The agent, the project and the workflow have been found already. The inputs are for the caller to check.
    pub(super) fn into_row(
        mut self,
        member: &MemberRow,
        agent: &AgentRow,
        project_id: Option<ProjectId>,
        workflow: Option<WorkflowRow>,
        now: i64,
    ) -> Result<ScheduleRow> {
        let (workflow_id, workflow) = workflow.map(|row| (row.id, row.name)).unzip();
        let task = ScheduleChange {
            prompt: self.prompt.take().or_else(|| workflow.is_none().then(String::new)),
            limit_minutes: self.limit_minutes,
            ..ScheduleChange::default()
        };
        let row = self.into_taskless_row(member, agent, now)?;
        task.apply(ScheduleRow { project_id, workflow_id, workflow, ..row }, now)
    }

    /// With its name, its times and its channels.
    pub(super) fn into_taskless_row(
        self,
        member: &MemberRow,
        agent: &AgentRow,
        now: i64,
    ) -> Result<ScheduleRow> {
        let blank = ScheduleRow {
            id: ScheduleId::random(),
            team_id: member.team_id.clone(),
            team: member.team.clone(),
            member_id: member.id.clone(),
            agent_id: agent.id.clone(),
            agent: agent.name.clone(),
            project_id: None,
            name: String::new(),
            name_key: String::new(),
            prompt: String::new(),
            workflow_id: None,
            workflow: None,
            inputs: "{}".into(),
            declared: false,
            cron: None,
            every_minutes: None,
            anchor: now,
            time_zone: zones::name(&zones::of(member)).to_owned(),
            channels: None,
            limit_minutes: (TIME_LIMIT.as_secs() / 60) as u32,
            by_agent: false,
            paused: false,
            failures: 0,
            next_at: None,
            created_at: now,
        };
        let Self { name, when, time_zone, channels, .. } = self;
        let (name, when, channels) = (Some(name), Some(when), Some(channels));
        ScheduleChange { name, when, time_zone, channels, ..ScheduleChange::default() }.apply(blank, now)
    }
}

impl ScheduleChange {
    /// The next run moves only if the change is about time, so that no other change loses a run that is just due.
    pub(super) fn apply(self, mut row: ScheduleRow, now: i64) -> Result<ScheduleRow> {
        let paused = self.paused.filter(|paused| *paused != row.paused);
        let is_retimed = self.when.is_some() || self.time_zone.is_some() || paused.is_some();
        if row.workflow_id.is_some() && (self.prompt.is_some() || self.limit_minutes.is_some()) {
            return Err(Error::invalid(
                "workflow",
                "has steps of its own, so it takes no prompt and no time limit",
            ));
        }
        if let Some(name) = self.name {
            (row.name, row.name_key) = (fields::line("name", &name, NAME_CHARS)?, name_key(&name));
            // So it is never `..` in a URL.
            if !name.contains(char::is_alphanumeric) {
                return Err(Error::invalid("name", "must have a letter or digit"));
            }
        }
        if let Some(prompt) = self.prompt {
            row.prompt = prompt.trim().replace('\0', "\u{fffd}");
            fields::at_most("prompt", row.prompt.len(), PROMPT_BYTES)?;
            if row.prompt.is_empty() {
                return Err(Error::invalid("prompt", "must not be empty"));
            }
        }
        if let Some(channels) = self.channels {
            row.channels = channels.as_deref().map(write_channels);
        }
        if let Some(minutes) = self.limit_minutes {
            row.limit_minutes = fields::within("limit_minutes", minutes, LIMIT_MINUTES)?;
        }
        if let Some(name) = self.time_zone {
            row.time_zone = zones::name(&zones::named(&name)?).to_owned();
        }
        if let Some(timing) = self.when {
            Timetable::new(&timing, zones::stored(&row.time_zone), now)?.store_in(&mut row);
        }
        if let Some(paused) = paused {
            (row.paused, row.failures) = (paused, 0);
        }
        if is_retimed {
            row.next_at = Timetable::of(&row).next_after(now).filter(|_| !row.paused);
        }
        Ok(row)
    }
}
