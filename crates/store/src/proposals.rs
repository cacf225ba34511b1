//! The Optimizer's reviews and proposals, and the grants that have been used.

use rowhouse_contract::ids::{BoxId, MemberId, ProposalId, TeamId, WorkflowId};

use crate::conversations::select_conversations;
use crate::orgs::Id;
use crate::values::{Number, record};
use crate::{ConversationRow, MemberRow, Reader, Result, WorkflowRow, Writer};

record! {
    pub struct ReviewRow {
        member_id: MemberId,
        team_id: TeamId,
        /// `None` if the weekly one is off.
        next_at: Option<i64>,
        last_at: Option<i64>,
    }
}

record! {
    pub struct ProposalRow {
        id: ProposalId,
        member_id: MemberId,
        team_id: TeamId,
        team: String,
        kind: String,
        /// A hash of what it is about.
        about: String,
        state: String,
        /// JSON. `None` once only the decision is remembered.
        finding: Option<String>,
        created_at: i64,
        changed_at: i64,
    }
}

macro_rules! select_proposals {
    ($rest:literal) => {
        concat!(
            "SELECT p.*, t.name AS team FROM proposals p JOIN teams t ON t.id = p.team_id WHERE p.member_id = $1 ",
            $rest
        )
    };
}

impl Reader {
    pub async fn review(&mut self, team: &TeamId, member: &MemberId) -> Result<Option<ReviewRow>> {
        self.first("SELECT * FROM reviews WHERE member_id = $1 AND team_id = $2", &[member, team]).await
    }

    /// The one that is due first.
    pub async fn next_review(&mut self) -> Result<Option<ReviewRow>> {
        self.first("SELECT * FROM reviews WHERE next_at IS NOT NULL ORDER BY next_at LIMIT 1", &[]).await
    }

    /// In all the member's teams.
    pub async fn all_proposals(&mut self, member: &MemberId) -> Result<Vec<ProposalRow>> {
        self.all(select_proposals!("ORDER BY p.created_at, p.id"), &[member]).await
    }

    /// Those that still have their findings, the latest first, from before the given `created_at` and id.
    pub async fn proposals(
        &mut self,
        me: &MemberRow,
        state: Option<String>,
        before: (i64, &str),
        limit: usize,
    ) -> Result<Vec<ProposalRow>> {
        let sql = select_proposals!(
            "AND p.team_id = $2 AND p.finding IS NOT NULL AND p.state = COALESCE($3, p.state)
             AND (p.created_at, p.id) < ($4, $5) ORDER BY p.created_at DESC, p.id DESC LIMIT $6"
        );
        self.all(sql, &[&me.id, &me.team_id, &state, &before.0, &before.1, &limit]).await
    }

    pub async fn proposal(&mut self, me: &MemberRow, id: &str) -> Result<Option<ProposalRow>> {
        let sql = select_proposals!("AND p.team_id = $2 AND p.id = $3 AND p.finding IS NOT NULL");
        self.first(sql, &[&me.id, &me.team_id, &id]).await
    }

    /// The member's own in the team, outside scratch boxes, that were active since then. The latest first.
    pub async fn conversations_to_review(
        &mut self,
        me: &MemberRow,
        since: i64,
        limit: usize,
    ) -> Result<Vec<ConversationRow>> {
        let sql = select_conversations!(
            "WHERE c.member_id = $1 AND c.team_id = $2 AND c.updated_at >= $3 AND c.scratch_id IS NULL
             ORDER BY c.updated_at DESC LIMIT $4"
        );
        self.all(sql, &[&me.id, &me.team_id, &since, &limit]).await
    }

    /// The one for a run of which the box is or was.
    pub async fn workflow_of_box(&mut self, id: &BoxId) -> Result<Option<WorkflowRow>> {
        let sql = "SELECT workflow_id AS id FROM workflow_runs WHERE box_id = $1";
        let Some(workflow) = self.first::<Id<WorkflowId>>(sql, &[id]).await? else { return Ok(None) };
        self.find_workflow(&workflow.id).await
    }

    /// Of the runs that are kept.
    pub async fn count_good_workflow_runs(&mut self, id: &WorkflowId, version: u32) -> Result<u64> {
        let sql = "SELECT COUNT(*) AS number FROM workflow_runs
                   WHERE workflow_id = $1 AND version = $2 AND state = 'succeeded'";
        Ok(self.first(sql, &[id, &version]).await?.map_or(0, |Number { number }| number))
    }

    pub async fn used_grants(&mut self, me: &MemberRow) -> Result<Vec<String>> {
        let sql = "SELECT name AS id FROM used_grants WHERE member_id = $1 AND team_id = $2";
        Ok(self.all::<Id<String>>(sql, &[&me.id, &me.team_id]).await?.into_iter().map(|it| it.id).collect())
    }
}

impl Writer {
    /// Gives each member who has no review in a team their first.
    pub async fn plan_first_reviews(&mut self, at: i64) -> Result<()> {
        let sql = "INSERT INTO reviews (member_id, team_id, next_at) SELECT member_id, team_id, $1 FROM memberships m
                   WHERE NOT EXISTS (SELECT 1 FROM reviews r WHERE r.member_id = m.member_id AND r.team_id = m.team_id)";
        self.run(sql, &[&at]).await
    }

    pub async fn put_review(&mut self, row: &ReviewRow) -> Result<()> {
        let sql = "INSERT INTO reviews (member_id, team_id, next_at, last_at) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (member_id, team_id) DO UPDATE SET next_at = $3, last_at = $4";
        self.run(sql, &[&row.member_id, &row.team_id, &row.next_at, &row.last_at]).await
    }

    pub async fn put_proposal(&mut self, row: &ProposalRow) -> Result<()> {
        let ProposalRow {
            id, member_id, team_id, kind, about, state, finding, created_at, changed_at, ..
        } = row;
        let sql = "INSERT INTO proposals (id, member_id, team_id, kind, about, state, finding, created_at, changed_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                   ON CONFLICT (id) DO UPDATE SET state = $6, finding = $7, changed_at = $9";
        self.run(sql, &[id, member_id, team_id, kind, about, state, finding, created_at, changed_at]).await
    }

    pub async fn remove_proposal(&mut self, id: &ProposalId) -> Result<()> {
        self.run("DELETE FROM proposals WHERE id = $1", &[id]).await
    }

    /// Of those that were decided, what they were about stays.
    pub async fn forget_findings_before(&mut self, time: i64) -> Result<()> {
        self.run("DELETE FROM proposals WHERE changed_at < $1 AND state IN ('open', 'rejected')", &[&time])
            .await?;
        self.run(
            "UPDATE proposals SET finding = NULL WHERE changed_at < $1 AND finding IS NOT NULL",
            &[&time],
        )
        .await
    }

    pub async fn note_used_grant(&mut self, me: &MemberRow, name: &str) -> Result<()> {
        let sql =
            "INSERT INTO used_grants (member_id, team_id, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.run(sql, &[&me.id, &me.team_id, &name]).await
    }

    pub async fn forget_used_grant(&mut self, me: &MemberRow, name: &str) -> Result<()> {
        let sql = "DELETE FROM used_grants WHERE member_id = $1 AND team_id = $2 AND name = $3";
        self.run(sql, &[&me.id, &me.team_id, &name]).await
    }
}
