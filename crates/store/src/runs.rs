//! Unattended runs: their queue and their history.

use rowhouse_contract::ids::{AgentId, ConversationId, MemberId, ProjectId, TeamId, UnattendedRunId};

use crate::values::{Number, record};
use crate::{EventRow, Reader, Result, Writer};

record! {
    pub struct RunRow {
        id: UnattendedRunId,
        source: String,
        source_id: String,
        team_id: TeamId,
        member_id: MemberId,
        agent_id: AgentId,
        project_id: Option<ProjectId>,
        title: String,
        /// Empty unless it is queued.
        prompt: String,
        channels: Option<String>,
        /// In milliseconds.
        time_limit: i64,
        due_at: i64,
        late: bool,
        state: String,
        queued_at: i64,
        started_at: Option<i64>,
        /// Set when it starts.
        deadline: Option<i64>,
        ended_at: Option<i64>,
        conversation_id: Option<ConversationId>,
        /// `None` until it has a conversation, 0 until it ends, and then that of its turn's last event.
        last_seq: Option<u64>,
        cause: Option<String>,
        remedy: Option<String>,
    }
}

impl Reader {
    /// The latest first, from before the given `due_at` and id.
    pub async fn runs(&mut self, source_id: &str, before: (i64, &str), limit: usize) -> Result<Vec<RunRow>> {
        let sql = "SELECT * FROM runs WHERE source_id = $1 AND (due_at, id) < ($2, $3)
                   ORDER BY due_at DESC, id DESC LIMIT $4";
        self.all(sql, &[&source_id, &before.0, &before.1, &limit]).await
    }

    /// Those that are older than the latest `kept` of the ended, and whose item is no longer open or snoozed.
    pub async fn ended_runs_beyond(
        &mut self,
        source_id: &str,
        kept: usize,
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        let sql = "SELECT * FROM runs r WHERE source_id = $1 AND ended_at IS NOT NULL
                     AND (due_at, id) <= (SELECT due_at, id FROM runs WHERE source_id = $1 AND ended_at IS NOT NULL
                                          ORDER BY due_at DESC, id DESC LIMIT 1 OFFSET $2)
                     AND NOT EXISTS (SELECT 1 FROM inbox_items i
                                     WHERE i.conversation_id = r.conversation_id AND i.state IN ('open', 'waiting'))
                   ORDER BY due_at, id LIMIT $3";
        self.all(sql, &[&source_id, &kept, &limit]).await
    }

    /// The one that was due first among those whose source has none running, and whose member has fewer than
    /// `per_member`.
    pub async fn next_run(&mut self, per_member: usize) -> Result<Option<RunRow>> {
        let sql = "SELECT * FROM runs WHERE state = 'queued'
                     AND source_id NOT IN (SELECT source_id FROM runs WHERE state = 'running')
                     AND member_id NOT IN (SELECT member_id FROM runs WHERE state = 'running'
                                           GROUP BY member_id HAVING COUNT(*) >= $1)
                   ORDER BY due_at, id LIMIT 1";
        self.first(sql, &[&per_member]).await
    }

    pub async fn running_run(&mut self, id: &UnattendedRunId) -> Result<Option<RunRow>> {
        self.first("SELECT * FROM runs WHERE id = $1 AND state = 'running'", &[id]).await
    }

    /// Of the runs that are going on in the member's box with this agent, the one with the latest deadline.
    pub async fn run_in_box(&mut self, member: &MemberId, agent: &AgentId) -> Result<Option<RunRow>> {
        let sql = "SELECT * FROM runs WHERE state = 'running' AND member_id = $1 AND agent_id = $2
                   ORDER BY deadline DESC LIMIT 1";
        self.first(sql, &[member, agent]).await
    }

    /// Whether it is that of a run whose schedule, and so whose prompt, an agent has written.
    pub async fn was_prompted_by_agent(&mut self, conversation: &ConversationId) -> Result<bool> {
        let sql = "SELECT COUNT(*) AS number FROM runs r JOIN schedules s ON s.id = r.source_id
                   WHERE r.conversation_id = $1 AND s.by_agent = 1";
        Ok(self.first(sql, &[conversation]).await?.is_some_and(|Number { number }| number > 0))
    }

    /// The running ones that are `edge`'s, have reached their deadline, or whose edge is gone.
    pub async fn runs_left_to(&mut self, edge: &str, now: i64) -> Result<Vec<RunRow>> {
        let sql = "SELECT * FROM runs WHERE state = 'running'
                     AND (edge_id = $1 OR deadline <= $2 OR edge_id NOT IN (SELECT id FROM edges))";
        self.all(sql, &[&edge, &now]).await
    }

    pub async fn first_run_deadline(&mut self) -> Result<Option<i64>> {
        let sql = "SELECT deadline AS number FROM runs WHERE state = 'running' ORDER BY deadline LIMIT 1";
        Ok(self.first(sql, &[]).await?.map(|Number { number }| number as i64))
    }

    /// With those of workflows, as all share the room that people leave.
    pub async fn count_running_runs(&mut self) -> Result<usize> {
        let sql = "SELECT (SELECT COUNT(*) FROM runs WHERE state = 'running')
                        + (SELECT COUNT(*) FROM workflow_runs WHERE state = 'running') AS number";
        let count = self.first(sql, &[]).await?;
        Ok(count.map_or(0, |Number { number }| number as usize))
    }

    /// Those that are queued or running.
    pub async fn count_open_runs(&mut self, source_id: &str) -> Result<usize> {
        let sql = "SELECT COUNT(*) AS number FROM runs WHERE source_id = $1 AND ended_at IS NULL";
        Ok(self.first(sql, &[&source_id]).await?.map_or(0, |Number { number }| number as usize))
    }

    /// The same without those that are overdue or whose edge is gone, which are about to be ended.
    pub async fn count_live_runs(&mut self, source_id: &str, edge: &str, now: i64) -> Result<usize> {
        let sql = "SELECT COUNT(*) AS number FROM runs WHERE source_id = $1 AND (state = 'queued'
                     OR state = 'running' AND deadline > $3 AND (edge_id = $2 OR edge_id IN (SELECT id FROM edges)))";
        Ok(self.first(sql, &[&source_id, &edge, &now]).await?.map_or(0, |Number { number }| number as usize))
    }

    pub async fn first_turn_end(&mut self, conversation: &ConversationId) -> Result<Option<EventRow>> {
        let sql = "SELECT seq, turn_id, at, body FROM events
                   WHERE conversation_id = $1 AND kind = 'turn_ended' ORDER BY seq LIMIT 1";
        self.first(sql, &[conversation]).await
    }

    pub async fn last_reply_before(
        &mut self,
        conversation: &ConversationId,
        seq: u64,
    ) -> Result<Option<EventRow>> {
        let sql = "SELECT seq, turn_id, at, body FROM events
                   WHERE conversation_id = $1 AND kind = 'assistant' AND seq < $2 ORDER BY seq DESC LIMIT 1";
        self.first(sql, &[conversation, &seq]).await
    }
}

impl Writer {
    pub async fn add_run(&mut self, run: &RunRow) -> Result<()> {
        let RunRow { id, source, source_id, team_id, member_id, agent_id, project_id, title, prompt, .. } =
            run;
        let RunRow { channels, time_limit, due_at, late, state, queued_at, ended_at, cause, remedy, .. } =
            run;
        let sql = "INSERT INTO runs (id, source, source_id, team_id, member_id, agent_id, project_id, title, prompt,
                       channels, time_limit, due_at, late, state, queued_at, ended_at, cause, remedy)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)";
        self.run(
            sql,
            &[
                id, source, source_id, team_id, member_id, agent_id, project_id, title, prompt, channels,
                time_limit, due_at, late, state, queued_at, ended_at, cause, remedy,
            ],
        )
        .await
    }

    pub async fn claim_run(&mut self, id: &UnattendedRunId, edge: &str, now: i64) -> Result<()> {
        let sql = "UPDATE runs SET state = 'running', prompt = '', edge_id = $2, started_at = $3,
                       deadline = $3 + time_limit
                   WHERE id = $1";
        self.run(sql, &[id, &edge, &now]).await
    }

    pub async fn set_run_conversation(
        &mut self,
        id: &UnattendedRunId,
        conversation: &ConversationId,
    ) -> Result<()> {
        self.run("UPDATE runs SET conversation_id = $2, last_seq = 0 WHERE id = $1", &[id, conversation])
            .await
    }

    pub async fn end_run(&mut self, run: &RunRow) -> Result<()> {
        let RunRow { id, state, ended_at, last_seq, cause, remedy, .. } = run;
        let sql =
            "UPDATE runs SET state = $2, ended_at = $3, last_seq = $4, cause = $5, remedy = $6 WHERE id = $1";
        self.run(sql, &[id, state, ended_at, last_seq, cause, remedy]).await
    }

    pub async fn remove_run(&mut self, id: &UnattendedRunId) -> Result<()> {
        self.run("DELETE FROM runs WHERE id = $1", &[id]).await
    }

    /// Those of the source or the project with this id. Returns the conversations of those that were running.
    pub async fn remove_runs(&mut self, of: &str) -> Result<Vec<ConversationId>> {
        let sql = "SELECT * FROM runs WHERE (source_id = $1 OR project_id = $1) AND state = 'running'";
        let running: Vec<RunRow> = self.all(sql, &[&of]).await?;
        self.run("DELETE FROM runs WHERE source_id = $1 OR project_id = $1", &[&of]).await?;
        Ok(running.into_iter().filter_map(|run| run.conversation_id).collect())
    }
}
