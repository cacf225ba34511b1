//! Webhook triggers.

use rowhouse_contract::ids::{AgentId, MemberId, ProjectId, TeamId, TriggerId, WorkflowId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct TriggerRow {
        id: TriggerId,
        team_id: TeamId,
        team: String,
        member_id: MemberId,
        agent_id: AgentId,
        agent: String,
        project_id: Option<ProjectId>,
        project: Option<String>,
        name: String,
        /// Empty if it starts a workflow.
        prompt: String,
        workflow_id: Option<WorkflowId>,
        workflow: Option<String>,
        /// A JSON object.
        inputs: String,
        channels: Option<String>,
        per_hour: u32,
        paused: bool,
        /// Of the secret in its URL, while it has one.
        hash: Option<String>,
        /// When all of `per_hour` will have come back.
        rested_at: i64,
        last_run_at: Option<i64>,
        created_at: i64,
    }
}

macro_rules! select_triggers {
    ($rest:literal) => {
        concat!(
            "SELECT x.*, t.name AS team, a.name AS agent, p.name AS project, w.name AS workflow FROM triggers x
             JOIN teams t ON t.id = x.team_id JOIN agents a ON a.id = x.agent_id
             LEFT JOIN projects p ON p.id = x.project_id LEFT JOIN workflows w ON w.id = x.workflow_id ",
            $rest
        )
    };
}

impl Reader {
    /// In all of the member's teams.
    pub async fn triggers(&mut self, member: &MemberId) -> Result<Vec<TriggerRow>> {
        self.all(select_triggers!("WHERE x.member_id = $1 ORDER BY x.created_at"), &[member]).await
    }

    pub async fn trigger(
        &mut self,
        team: &TeamId,
        member: &MemberId,
        name_or_id: &str,
    ) -> Result<Option<TriggerRow>> {
        let sql = select_triggers!("WHERE x.team_id = $1 AND x.member_id = $2 AND $3 IN (x.id, x.name)");
        self.first(sql, &[team, member, &name_or_id]).await
    }

    pub async fn trigger_by_hash(&mut self, hash: &str) -> Result<Option<TriggerRow>> {
        self.first(select_triggers!("WHERE x.hash = $1"), &[&hash]).await
    }
}

impl Writer {
    /// Adds it, or changes all but whose it is and where it runs.
    pub async fn put_trigger(&mut self, trigger: &TriggerRow) -> Result<()> {
        let TriggerRow {
            id, team_id, member_id, agent_id, project_id, created_at, workflow_id, inputs, ..
        } = trigger;
        let TriggerRow { name, prompt, channels, per_hour, paused, hash, rested_at, last_run_at, .. } =
            trigger;
        let sql = "INSERT INTO triggers (id, team_id, member_id, agent_id, project_id, created_at,
                       name, prompt, channels, per_hour, paused, hash, rested_at, last_run_at, workflow_id, inputs)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
                   ON CONFLICT (id) DO UPDATE SET name = $7, prompt = $8, channels = $9, per_hour = $10,
                       paused = $11, hash = $12, rested_at = $13, last_run_at = $14, inputs = $16";
        self.run(
            sql,
            &[
                id,
                team_id,
                member_id,
                agent_id,
                project_id,
                created_at,
                name,
                prompt,
                channels,
                per_hour,
                paused,
                hash,
                rested_at,
                last_run_at,
                workflow_id,
                inputs,
            ],
        )
        .await
    }

    pub async fn remove_trigger(&mut self, id: &TriggerId) -> Result<()> {
        self.run("DELETE FROM triggers WHERE id = $1", &[id]).await
    }
}
