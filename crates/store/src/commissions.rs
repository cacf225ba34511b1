//! What members have asked the Builder for, and its drafts.

use rowhouse_contract::ids::{AgentId, CommissionId, ConversationId, MemberId, TeamId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct CommissionRow {
        id: CommissionId,
        team_id: TeamId,
        team: String,
        member_id: MemberId,
        agent_id: AgentId,
        agent: String,
        request: String,
        by_agent: bool,
        origin_id: Option<ConversationId>,
        conversation_id: Option<ConversationId>,
        state: String,
        /// A message that the Builder is yet to be sent.
        owed: Option<String>,
        /// The last event of its conversation that has been acted on.
        heard_seq: u64,
        /// That conversation's last event, or 0 without one.
        last_seq: u64,
        /// A turn is open in it.
        is_running: bool,
        cases: Option<String>,
        rewrites: u32,
        cause: Option<String>,
        created_at: i64,
        changed_at: i64,
    }
}

record! {
    pub struct DraftRow {
        commission_id: CommissionId,
        /// From 1.
        number: u32,
        kind: String,
        name: String,
        text: String,
        summary: String,
        digest: String,
        /// JSON, once it has been tested.
        report: Option<String>,
    }
}

macro_rules! select_commissions {
    ($rest:literal) => {
        concat!(
            "SELECT x.*, t.name AS team, a.name AS agent, COALESCE(c.last_seq, 0) AS last_seq,
                    CAST(CASE WHEN c.open_turn IS NULL THEN 0 ELSE 1 END AS BIGINT) AS is_running
             FROM commissions x JOIN teams t ON t.id = x.team_id JOIN agents a ON a.id = x.agent_id
             LEFT JOIN conversations c ON c.id = x.conversation_id ",
            $rest
        )
    };
}

impl Reader {
    pub async fn commission(&mut self, id: &CommissionId) -> Result<Option<CommissionRow>> {
        self.first(select_commissions!("WHERE x.id = $1"), &[id]).await
    }

    /// In all of the member's teams, the newest first.
    pub async fn commissions(&mut self, member: &MemberId) -> Result<Vec<CommissionRow>> {
        self.all(select_commissions!("WHERE x.member_id = $1 ORDER BY x.created_at DESC, x.id"), &[member])
            .await
    }

    /// Those that came from a conversation, or are worked on in it.
    pub async fn commissions_of_conversation(&mut self, id: &ConversationId) -> Result<Vec<CommissionRow>> {
        self.all(select_commissions!("WHERE x.origin_id = $1 OR x.conversation_id = $1"), &[id]).await
    }

    /// Those that are under way and do not wait for their member, the oldest first.
    pub async fn busy_commissions(&mut self, limit: usize) -> Result<Vec<CommissionRow>> {
        let sql = select_commissions!(
            "WHERE x.state IN ('working', 'testing')
               AND (x.state = 'testing' OR x.owed IS NOT NULL OR c.id IS NULL OR c.last_seq > x.heard_seq)
             ORDER BY x.changed_at LIMIT $1"
        );
        self.all(sql, &[&limit]).await
    }

    /// The oldest first.
    pub async fn commission_drafts(&mut self, id: &CommissionId) -> Result<Vec<DraftRow>> {
        self.all("SELECT * FROM commission_drafts WHERE commission_id = $1 ORDER BY number", &[id]).await
    }
}

impl Writer {
    /// Adds it, or changes all but whose it is and what was asked.
    pub async fn put_commission(&mut self, row: &CommissionRow) -> Result<()> {
        let CommissionRow {
            id, team_id, member_id, agent_id, request, by_agent, origin_id, created_at, ..
        } = row;
        let CommissionRow {
            conversation_id, state, owed, heard_seq, cases, rewrites, cause, changed_at, ..
        } = row;
        let sql = "INSERT INTO commissions (id, team_id, member_id, agent_id, request, by_agent, origin_id,
                       created_at, conversation_id, state, owed, heard_seq, cases, rewrites, cause, changed_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
                   ON CONFLICT (id) DO UPDATE SET conversation_id = $9, state = $10, owed = $11, heard_seq = $12,
                       cases = $13, rewrites = $14, cause = $15, changed_at = $16";
        self.run(
            sql,
            &[
                id,
                team_id,
                member_id,
                agent_id,
                request,
                by_agent,
                origin_id,
                created_at,
                conversation_id,
                state,
                owed,
                heard_seq,
                cases,
                rewrites,
                cause,
                changed_at,
            ],
        )
        .await
    }

    pub async fn remove_commission(&mut self, id: &CommissionId) -> Result<()> {
        self.run("DELETE FROM commissions WHERE id = $1", &[id]).await
    }

    /// Adds it, or gives it its report.
    pub async fn put_commission_draft(&mut self, row: &DraftRow) -> Result<()> {
        let DraftRow { commission_id, number, kind, name, text, summary, digest, report } = row;
        let sql =
            "INSERT INTO commission_drafts (commission_id, number, kind, name, text, summary, digest, report)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   ON CONFLICT (commission_id, number) DO UPDATE SET report = $8";
        self.run(sql, &[commission_id, number, kind, name, text, summary, digest, report]).await
    }

    pub async fn remove_commission_drafts(&mut self, id: &CommissionId) -> Result<()> {
        self.run("DELETE FROM commission_drafts WHERE commission_id = $1", &[id]).await
    }
}
