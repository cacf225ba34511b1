//! The runs of workflows: their queue and their history.

use rowhouse_contract::ids::{AgentId, BoxId, MemberId, TeamId, WorkflowId, WorkflowRunId};

use crate::values::{Number, Param, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct WorkflowRunRow {
        id: WorkflowRunId,
        workflow_id: WorkflowId,
        /// Its name.
        workflow: String,
        version: u32,
        team_id: TeamId,
        member_id: MemberId,
        agent_id: AgentId,
        source: String,
        source_id: Option<String>,
        /// A JSON object.
        inputs: String,
        payload: Option<String>,
        channels: Option<String>,
        due_at: i64,
        late: bool,
        queued_at: i64,
        state: String,
        /// When a queued one may go on, and when a question counts as refused.
        wake_at: Option<i64>,
        edge_id: Option<String>,
        /// How often an edge has taken it.
        claims: u32,
        /// It stays once the box is discarded.
        box_id: Option<BoxId>,
        started_at: Option<i64>,
        previous_at: Option<i64>,
        /// Of the step that is running.
        deadline: Option<i64>,
        /// What it waits for, as JSON.
        question: Option<String>,
        ended_at: Option<i64>,
        result: Option<String>,
        cause: Option<String>,
        remedy: Option<String>,
    }
}

macro_rules! select_runs {
    ($rest:literal) => {
        concat!(
            "SELECT r.*, w.name AS workflow FROM workflow_runs r JOIN workflows w ON w.id = r.workflow_id ",
            $rest
        )
    };
}

impl Reader {
    pub async fn workflow_run(&mut self, id: &WorkflowRunId) -> Result<Option<WorkflowRunRow>> {
        self.first(select_runs!("WHERE r.id = $1"), &[id]).await
    }

    /// The latest first, from before the given `due_at` and id.
    pub async fn workflow_runs(
        &mut self,
        workflow: &WorkflowId,
        before: (i64, &str),
        limit: usize,
    ) -> Result<Vec<WorkflowRunRow>> {
        let sql = select_runs!(
            "WHERE r.workflow_id = $1 AND (r.due_at, r.id) < ($2, $3) ORDER BY r.due_at DESC, r.id DESC LIMIT $4"
        );
        self.all(sql, &[workflow, &before.0, &before.1, &limit]).await
    }

    /// The same for a schedule or a trigger.
    pub async fn workflow_runs_of_source(
        &mut self,
        source_id: &str,
        before: (i64, &str),
        limit: usize,
    ) -> Result<Vec<WorkflowRunRow>> {
        let sql = select_runs!(
            "WHERE r.source_id = $1 AND (r.due_at, r.id) < ($2, $3) ORDER BY r.due_at DESC, r.id DESC LIMIT $4"
        );
        self.all(sql, &[&source_id, &before.0, &before.1, &limit]).await
    }

    /// Those of the member's that have not ended.
    pub async fn open_workflow_runs(&mut self, member: &MemberId) -> Result<Vec<WorkflowRunRow>> {
        self.all(select_runs!("WHERE r.member_id = $1 AND r.ended_at IS NULL"), &[member]).await
    }

    pub async fn count_open_workflow_runs(&mut self, source_id: &str) -> Result<usize> {
        let sql = "SELECT COUNT(*) AS number FROM workflow_runs WHERE source_id = $1 AND ended_at IS NULL";
        Ok(self.first(sql, &[&source_id]).await?.map_or(0, |Number { number }| number as usize))
    }

    /// The one that has been ready for longest among those whose workflow has none running, and whose member has
    /// fewer than `per_member`.
    pub async fn next_workflow_run(&mut self, now: i64, per_member: usize) -> Result<Option<WorkflowRunRow>> {
        let sql = select_runs!(
            "WHERE r.wake_at <= $1 AND r.state = 'queued'
               AND r.workflow_id NOT IN (SELECT workflow_id FROM workflow_runs WHERE state = 'running')
               AND r.member_id NOT IN (SELECT member_id FROM workflow_runs WHERE state = 'running'
                                       GROUP BY member_id HAVING COUNT(*) >= $2)
             ORDER BY r.wake_at, r.id LIMIT 1"
        );
        self.first(sql, &[&now, &per_member]).await
    }

    /// Those whose question has gone unanswered, and the running ones whose edge is neither `edge` nor there any more.
    pub async fn lapsed_workflow_runs(
        &mut self,
        edge: &str,
        now: i64,
        limit: usize,
    ) -> Result<Vec<WorkflowRunRow>> {
        let sql = select_runs!(
            "WHERE r.id IN (SELECT id FROM workflow_runs WHERE wake_at <= $2 AND state = 'waiting'
                            UNION SELECT id FROM workflow_runs
                            WHERE state = 'running' AND edge_id <> $1 AND edge_id NOT IN (SELECT id FROM edges))
             LIMIT $3"
        );
        self.all(sql, &[&edge, &now, &limit]).await
    }

    /// When the last of the remembered runs began that had these very inputs and succeeded.
    pub async fn last_good_start(&mut self, workflow: &WorkflowId, inputs: &str) -> Result<Option<i64>> {
        let sql = "SELECT started_at AS number FROM workflow_runs
                   WHERE workflow_id = $1 AND inputs = $2 AND state = 'succeeded' ORDER BY started_at DESC LIMIT 1";
        Ok(self.first(sql, &[workflow, &inputs]).await?.map(|Number { number }| number.cast_signed()))
    }

    pub async fn next_workflow_wake(&mut self, after: i64) -> Result<Option<i64>> {
        let sql = "SELECT wake_at AS number FROM workflow_runs WHERE wake_at > $1 ORDER BY wake_at LIMIT 1";
        Ok(self.first(sql, &[&after]).await?.map(|Number { number }| number.cast_signed()))
    }

    /// The one that is running in this box, or in the box that this connector's box serves.
    pub async fn workflow_run_in_box(&mut self, id: &BoxId) -> Result<Option<WorkflowRunRow>> {
        let sql = select_runs!(
            "WHERE r.state = 'running' AND r.box_id IN (SELECT scratch_id FROM boxes WHERE id = $1)"
        );
        self.first(sql, &[id]).await
    }

    /// Those that are older than the latest `kept` of the ended.
    pub async fn workflow_runs_beyond(
        &mut self,
        workflow: &WorkflowId,
        kept: usize,
    ) -> Result<Vec<WorkflowRunRow>> {
        let sql = select_runs!(
            "WHERE r.workflow_id = $1 AND r.ended_at IS NOT NULL ORDER BY r.ended_at DESC, r.id DESC LIMIT 100 OFFSET $2"
        );
        self.all(sql, &[workflow, &kept]).await
    }
}

impl Writer {
    /// What it was started with never changes.
    pub async fn put_workflow_run(&mut self, run: &WorkflowRunRow) -> Result<()> {
        let sql = "INSERT INTO workflow_runs (id, workflow_id, version, team_id, member_id, agent_id, source, source_id,
                       inputs, payload, channels, due_at, late, queued_at, state, wake_at, edge_id, claims, box_id,
                       started_at, previous_at, deadline, question, ended_at, result, cause, remedy)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20,
                       $21, $22, $23, $24, $25, $26, $27)
                   ON CONFLICT (id) DO UPDATE SET queued_at = $14, state = $15, wake_at = $16, edge_id = $17,
                       claims = $18, box_id = $19, started_at = $20, previous_at = $21, deadline = $22, question = $23,
                       ended_at = $24, result = $25, cause = $26, remedy = $27";
        #[rustfmt::skip]
        let values: [&dyn Param; 27] = [
            &run.id, &run.workflow_id, &run.version, &run.team_id, &run.member_id, &run.agent_id, &run.source,
            &run.source_id, &run.inputs, &run.payload, &run.channels, &run.due_at, &run.late, &run.queued_at,
            &run.state, &run.wake_at, &run.edge_id, &run.claims, &run.box_id, &run.started_at, &run.previous_at,
            &run.deadline, &run.question, &run.ended_at, &run.result, &run.cause, &run.remedy,
        ];
        self.run(sql, &values).await
    }

    /// All but the latest `kept`. None of them has a step or a box.
    pub async fn forget_skipped_runs(&mut self, workflow: &WorkflowId, kept: usize) -> Result<()> {
        let sql = "DELETE FROM workflow_runs WHERE workflow_id = $1 AND state = 'skipped' AND id NOT IN
                       (SELECT id FROM workflow_runs WHERE workflow_id = $1 AND state = 'skipped'
                        ORDER BY ended_at DESC, id DESC LIMIT $2)";
        self.run(sql, &[workflow, &kept]).await
    }

    pub async fn remove_workflow_run(&mut self, id: &WorkflowRunId) -> Result<()> {
        self.run("DELETE FROM workflow_runs WHERE id = $1", &[id]).await
    }
}
