//! Workflows and their versions.

mod runs;
mod steps;

use rowhouse_contract::ids::{AgentId, MemberId, TeamId, WorkflowId};

pub use self::runs::WorkflowRunRow;
pub use self::steps::WorkflowStepRow;
use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct WorkflowRow {
        id: WorkflowId,
        team_id: TeamId,
        team: String,
        member_id: MemberId,
        agent_id: AgentId,
        agent: String,
        name: String,
        /// The active one.
        version: u32,
        /// Of that version.
        text: String,
        activated_at: i64,
        /// When its last good run started, or else when it was made.
        previous_at: i64,
        created_at: i64,
    }
}

record! {
    pub struct WorkflowVersionRow {
        workflow_id: WorkflowId,
        number: u32,
        text: String,
        origin: String,
        created_at: i64,
    }
}

macro_rules! select_workflows {
    ($rest:literal) => {
        concat!(
            "SELECT w.*, t.name AS team, a.name AS agent, v.text FROM workflows w
             JOIN teams t ON t.id = w.team_id JOIN agents a ON a.id = w.agent_id
             JOIN workflow_versions v ON v.workflow_id = w.id AND v.number = w.version ",
            $rest
        )
    };
}

impl Reader {
    /// In all of the member's teams, by name.
    pub async fn workflows(&mut self, member: &MemberId) -> Result<Vec<WorkflowRow>> {
        self.all(select_workflows!("WHERE w.member_id = $1 ORDER BY w.name, w.id"), &[member]).await
    }

    /// By id or name.
    pub async fn workflow(
        &mut self,
        team: &TeamId,
        member: &MemberId,
        key: &str,
    ) -> Result<Option<WorkflowRow>> {
        let sql =
            select_workflows!("WHERE w.member_id = $2 AND w.team_id = $1 AND (w.id = $3 OR w.name = $3)");
        self.first(sql, &[team, member, &key]).await
    }

    pub async fn find_workflow(&mut self, id: &WorkflowId) -> Result<Option<WorkflowRow>> {
        self.first(select_workflows!("WHERE w.id = $1"), &[id]).await
    }

    pub async fn workflow_version(
        &mut self,
        id: &WorkflowId,
        number: u32,
    ) -> Result<Option<WorkflowVersionRow>> {
        self.first("SELECT * FROM workflow_versions WHERE workflow_id = $1 AND number = $2", &[id, &number])
            .await
    }

    /// The latest first, from before a number.
    pub async fn workflow_versions(
        &mut self,
        id: &WorkflowId,
        before: u32,
        limit: usize,
    ) -> Result<Vec<WorkflowVersionRow>> {
        let sql = "SELECT * FROM workflow_versions WHERE workflow_id = $1 AND number < $2 ORDER BY number DESC LIMIT $3";
        self.all(sql, &[id, &before, &limit]).await
    }

    /// 0 if it has none.
    pub async fn latest_workflow_version(&mut self, id: &WorkflowId) -> Result<u32> {
        let sql = "SELECT number FROM workflow_versions WHERE workflow_id = $1 ORDER BY number DESC LIMIT 1";
        Ok(self.first(sql, &[id]).await?.map_or(0, |Number { number }| number as u32))
    }
}

impl Writer {
    /// `previous_at` is only set for a new one.
    pub async fn put_workflow(&mut self, row: &WorkflowRow) -> Result<()> {
        let WorkflowRow { id, team_id, member_id, agent_id, name, version, activated_at, .. } = row;
        let sql = "INSERT INTO workflows (id, team_id, member_id, agent_id, name, version, activated_at, previous_at,
                       created_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                   ON CONFLICT (id) DO UPDATE SET agent_id = $4, version = $6, activated_at = $7";
        self.run(
            sql,
            &[
                id,
                team_id,
                member_id,
                agent_id,
                name,
                version,
                activated_at,
                &row.previous_at,
                &row.created_at,
            ],
        )
        .await
    }

    /// It never moves back, as it would for an old run that is retried.
    pub async fn advance_workflow(&mut self, id: &WorkflowId, previous_at: i64) -> Result<()> {
        self.run(
            "UPDATE workflows SET previous_at = $2 WHERE id = $1 AND previous_at < $2",
            &[id, &previous_at],
        )
        .await
    }

    pub async fn add_workflow_version(&mut self, row: &WorkflowVersionRow) -> Result<()> {
        let WorkflowVersionRow { workflow_id, number, text, origin, created_at } = row;
        let sql = "INSERT INTO workflow_versions (workflow_id, number, text, origin, created_at) VALUES ($1, $2, $3, $4, $5)";
        self.run(sql, &[workflow_id, number, text, origin, created_at]).await
    }

    /// Those up to `number`, but for any that a remembered run has.
    pub async fn forget_workflow_versions(&mut self, id: &WorkflowId, number: u32) -> Result<()> {
        let sql = "DELETE FROM workflow_versions WHERE workflow_id = $1 AND number <= $2
                     AND number NOT IN (SELECT version FROM workflow_runs WHERE workflow_id = $1)";
        self.run(sql, &[id, &number]).await
    }

    pub async fn remove_workflow(&mut self, id: &WorkflowId) -> Result<()> {
        self.run("DELETE FROM workflows WHERE id = $1", &[id]).await
    }
}
