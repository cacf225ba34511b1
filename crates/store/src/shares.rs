//! Shares, the people whom they name, and each org's rules for them.

use rowhouse_contract::ids::{AgentId, ConversationId, MemberId, MembershipId, OrgId, ShareId, TeamId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct ShareRow {
        id: ShareId,
        membership_id: MembershipId,
        team_id: TeamId,
        member_id: MemberId,
        member: String,
        agent_id: AgentId,
        agent: String,
        /// `None` for the screen.
        conversation_id: Option<ConversationId>,
        title: Option<String>,
        /// The last event that it shows, unless it shows what comes later too.
        through_seq: Option<u64>,
        with_work: bool,
        for_anyone: bool,
        /// Of the secret in its link.
        hash: String,
        created_at: i64,
        expires_at: i64,
        opened_at: Option<i64>,
    }
}

record! {
    pub struct SharePerson {
        id: MemberId,
        name: String,
        opened_at: Option<i64>,
    }
}

record! {
    pub struct ShareRulesRow {
        conversations: String,
        screens: String,
        max_days: u32,
    }
}

/// Those that have not expired at the time `$1`.
macro_rules! select_shares {
    ($rest:literal) => {
        concat!(
            "SELECT x.*, ms.team_id, ms.member_id, ms.member_name AS member, a.name AS agent, c.title FROM shares x
             JOIN memberships ms ON ms.id = x.membership_id JOIN agents a ON a.id = x.agent_id
             LEFT JOIN conversations c ON c.id = x.conversation_id WHERE x.expires_at > $1 AND ",
            $rest
        )
    };
}

impl Reader {
    pub async fn share(&mut self, id: &str, now: i64) -> Result<Option<ShareRow>> {
        self.first(select_shares!("x.id = $2"), &[&now, &id]).await
    }

    pub async fn share_by_hash(&mut self, hash: &str, now: i64) -> Result<Option<ShareRow>> {
        self.first(select_shares!("x.hash = $2"), &[&now, &hash]).await
    }

    /// In all of the member's teams.
    pub async fn shares_of_member(&mut self, member: &MemberId, now: i64) -> Result<Vec<ShareRow>> {
        self.all(select_shares!("ms.member_id = $2 ORDER BY x.created_at"), &[&now, member]).await
    }

    pub async fn shares_in_org(&mut self, org: &OrgId, now: i64) -> Result<Vec<ShareRow>> {
        self.all(select_shares!("ms.team_id IN (SELECT id FROM teams WHERE org_id = $2)"), &[&now, org]).await
    }

    /// The latest first, from before a time and an id. Without `member`, everyone's.
    pub async fn shares_in_team(
        &mut self,
        team: &TeamId,
        member: Option<&MemberId>,
        (time, id): (i64, &str),
        limit: usize,
        now: i64,
    ) -> Result<Vec<ShareRow>> {
        let sql = select_shares!(
            "ms.team_id = $2 AND $3 IN ('', ms.member_id) AND (x.created_at, x.id) < ($4, $5)
             ORDER BY x.created_at DESC, x.id DESC LIMIT $6"
        );
        self.all(sql, &[&now, team, &member.map_or("", MemberId::as_str), &time, &id, &limit]).await
    }

    /// By name.
    pub async fn share_people(&mut self, share: &ShareId) -> Result<Vec<SharePerson>> {
        let sql = "SELECT m.id, m.name, p.opened_at FROM share_people p JOIN members m ON m.id = p.member_id
                   WHERE p.share_id = $1 ORDER BY m.name";
        self.all(sql, &[share]).await
    }

    pub async fn share_rules(&mut self, org: &OrgId) -> Result<Option<ShareRulesRow>> {
        self.first("SELECT * FROM share_rules WHERE org_id = $1", &[org]).await
    }
}

impl Writer {
    pub async fn add_share(&mut self, share: &ShareRow, people: &[MemberId]) -> Result<()> {
        let ShareRow { id, membership_id, agent_id, conversation_id, through_seq, .. } = share;
        let ShareRow { with_work, for_anyone, hash, created_at, expires_at, .. } = share;
        let sql = "INSERT INTO shares (id, membership_id, agent_id, conversation_id, through_seq,
                       with_work, for_anyone, hash, created_at, expires_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        self.run(
            sql,
            &[
                id,
                membership_id,
                agent_id,
                conversation_id,
                through_seq,
                with_work,
                for_anyone,
                hash,
                created_at,
                expires_at,
            ],
        )
        .await?;
        for person in people {
            self.run("INSERT INTO share_people (share_id, member_id) VALUES ($1, $2)", &[id, person]).await?;
        }
        Ok(())
    }

    /// Without `person`, by a stranger.
    pub async fn note_share_opened(
        &mut self,
        id: &ShareId,
        person: Option<&MemberId>,
        at: i64,
    ) -> Result<()> {
        if let Some(person) = person {
            let sql = "UPDATE share_people SET opened_at = $3 WHERE share_id = $1 AND member_id = $2";
            return self.run(sql, &[id, person, &at]).await;
        }
        self.run("UPDATE shares SET opened_at = $2 WHERE id = $1", &[id, &at]).await
    }

    pub async fn set_share_expiry(&mut self, id: &ShareId, expires_at: i64) -> Result<()> {
        self.run("UPDATE shares SET expires_at = $2 WHERE id = $1", &[id, &expires_at]).await
    }

    pub async fn remove_share(&mut self, id: &ShareId) -> Result<()> {
        self.run("DELETE FROM shares WHERE id = $1", &[id]).await
    }

    pub async fn remove_expired_shares(&mut self, of: &MembershipId, now: i64) -> Result<()> {
        self.run("DELETE FROM shares WHERE membership_id = $1 AND expires_at <= $2", &[of, &now]).await
    }

    pub(crate) async fn remove_shares_of(&mut self, member: &MemberId) -> Result<()> {
        let sql =
            "DELETE FROM shares WHERE membership_id IN (SELECT id FROM memberships WHERE member_id = $1)";
        self.run(sql, &[member]).await
    }

    pub async fn set_share_rules(&mut self, org: &OrgId, rules: &ShareRulesRow) -> Result<()> {
        let sql = "INSERT INTO share_rules (org_id, conversations, screens, max_days) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (org_id) DO UPDATE SET conversations = $2, screens = $3, max_days = $4";
        self.run(sql, &[org, &rules.conversations, &rules.screens, &rules.max_days]).await
    }
}
