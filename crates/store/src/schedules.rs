//! Schedules, and the time zones of members.

use rowhouse_contract::ids::{AgentId, MemberId, ProjectId, ScheduleId, TeamId, WorkflowId};

use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

record! {
    #[derive(serde::Serialize, serde::Deserialize)]
    pub struct ScheduleRow {
        id: ScheduleId,
        team_id: TeamId,
        team: String,
        member_id: MemberId,
        agent_id: AgentId,
        agent: String,
        project_id: Option<ProjectId>,
        name: String,
        name_key: String,
        /// Empty if it starts a workflow.
        prompt: String,
        workflow_id: Option<WorkflowId>,
        workflow: Option<String>,
        /// A JSON object.
        inputs: String,
        /// The `[schedule]` of its workflow's definition made it.
        declared: bool,
        cron: Option<String>,
        every_minutes: Option<u32>,
        /// From when an interval counts. With neither that nor `cron`, the time of its one run.
        anchor: i64,
        time_zone: String,
        channels: Option<String>,
        limit_minutes: u32,
        /// Its agent made it, and no person has changed it since.
        by_agent: bool,
        paused: bool,
        /// Its runs that have failed in a row.
        failures: u32,
        /// `None` while it is paused, and after its last run.
        next_at: Option<i64>,
        created_at: i64,
    }
}

macro_rules! select_schedules {
    ($rest:literal) => {
        concat!(
            "SELECT s.*, a.name AS agent, t.name AS team, w.name AS workflow
             FROM schedules s JOIN agents a ON a.id = s.agent_id JOIN teams t ON t.id = s.team_id
             LEFT JOIN workflows w ON w.id = s.workflow_id ",
            $rest
        )
    };
}

impl Reader {
    /// In all the member's teams, the oldest first.
    pub async fn schedules(&mut self, member: &MemberId) -> Result<Vec<ScheduleRow>> {
        self.all(select_schedules!("WHERE s.member_id = $1 ORDER BY s.created_at, s.id"), &[member]).await
    }

    /// By its id, or else by its `name_key`.
    pub async fn schedule(
        &mut self,
        team: &TeamId,
        member: &MemberId,
        id_or_key: &str,
    ) -> Result<Option<ScheduleRow>> {
        let sql = select_schedules!(
            "WHERE s.team_id = $1 AND s.member_id = $2 AND $3 IN (s.id, s.name_key) ORDER BY s.id = $3 DESC"
        );
        self.first(sql, &[team, member, &id_or_key]).await
    }

    pub async fn find_schedule(&mut self, id: &str) -> Result<Option<ScheduleRow>> {
        self.first(select_schedules!("WHERE s.id = $1"), &[&id]).await
    }

    pub async fn first_schedule_time(&mut self) -> Result<Option<i64>> {
        let sql =
            "SELECT next_at AS number FROM schedules WHERE next_at IS NOT NULL ORDER BY next_at LIMIT 1";
        Ok(self.first(sql, &[]).await?.map(|Number { number }| number as i64))
    }

    pub async fn due_schedules(&mut self, now: i64, limit: usize) -> Result<Vec<ScheduleRow>> {
        self.all(select_schedules!("WHERE s.next_at <= $1 ORDER BY s.next_at LIMIT $2"), &[&now, &limit])
            .await
    }
}

impl Writer {
    /// Adds it, or changes all but whose it is.
    pub async fn put_schedule(&mut self, row: &ScheduleRow) -> Result<()> {
        let ScheduleRow {
            id, team_id, member_id, agent_id, project_id, name, name_key, prompt, cron, ..
        } = row;
        let ScheduleRow { every_minutes, anchor, time_zone, channels, limit_minutes, by_agent, .. } = row;
        let ScheduleRow { paused, failures, next_at, created_at, workflow_id, inputs, declared, .. } = row;
        let sql = "INSERT INTO schedules (id, team_id, member_id, agent_id, project_id, name, name_key, prompt, cron,
                       every_minutes, anchor, time_zone, channels, limit_minutes, by_agent, paused, failures,
                       next_at, created_at, workflow_id, inputs, declared)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19,
                       $20, $21, $22)
                   ON CONFLICT (id) DO UPDATE SET name = $6, name_key = $7, prompt = $8, cron = $9,
                       every_minutes = $10, anchor = $11, time_zone = $12, channels = $13, limit_minutes = $14,
                       by_agent = $15, paused = $16, failures = $17, next_at = $18, inputs = $21";
        self.run(
            sql,
            &[
                id,
                team_id,
                member_id,
                agent_id,
                project_id,
                name,
                name_key,
                prompt,
                cron,
                every_minutes,
                anchor,
                time_zone,
                channels,
                limit_minutes,
                by_agent,
                paused,
                failures,
                next_at,
                created_at,
                workflow_id,
                inputs,
                declared,
            ],
        )
        .await
    }

    /// Gives the schedules and triggers of a workflow its agent.
    pub async fn move_starts(&mut self, workflow: &WorkflowId, agent: &AgentId) -> Result<()> {
        self.run("UPDATE schedules SET agent_id = $2 WHERE workflow_id = $1", &[workflow, agent]).await?;
        self.run("UPDATE triggers SET agent_id = $2 WHERE workflow_id = $1", &[workflow, agent]).await
    }

    pub async fn remove_schedule(&mut self, id: &ScheduleId) -> Result<()> {
        self.run("DELETE FROM schedules WHERE id = $1", &[id]).await
    }

    pub async fn set_time_zone(&mut self, member: &MemberId, time_zone: Option<String>) -> Result<()> {
        self.run("UPDATE members SET time_zone = $2 WHERE id = $1", &[member, &time_zone]).await
    }
}
