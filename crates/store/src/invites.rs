//! Invites, by their hashes. A member has at most one, but for the set-up link of each running edge.

use rowhouse_contract::ids::MemberId;

use crate::members::select_members;
use crate::{MemberRow, Reader, Result, Writer};

impl Reader {
    /// A link works only while whoever made it outranks its member in all of that member's teams. Otherwise an
    /// admin of one team could keep a link, and use it once the account has been let into another.
    pub async fn invited_member(&mut self, hash: &str, now: i64) -> Result<Option<MemberRow>> {
        let sql = select_members!(then
            "JOIN invites i ON i.member_id = m.id JOIN members maker ON maker.id = i.created_by
             WHERE i.hash = $1 AND i.expires_at > $2 AND (maker.id = m.id OR maker.is_owner = 1 OR (
                 m.is_owner = 0 AND NOT EXISTS (
                     SELECT 1 FROM memberships theirs WHERE theirs.member_id = m.id AND theirs.team_id NOT IN
                         (SELECT team_id FROM memberships WHERE member_id = maker.id AND role = 'admin'))))
             ORDER BY ms.place LIMIT 1"
        );
        self.first(sql, &[&hash, &now]).await
    }
}

impl Writer {
    /// It replaces the member's others. A set-up link, which names its `edge`, spares those of other running edges.
    pub async fn put_invite(
        &mut self,
        member: &MemberId,
        hash: &str,
        by: &MemberId,
        expires_at: i64,
        edge: Option<&str>,
    ) -> Result<()> {
        let edge = edge.map(str::to_owned);
        let replace = "DELETE FROM invites WHERE member_id = $1
                       AND NOT EXISTS (SELECT 1 FROM edges e WHERE e.id = invites.edge_id AND e.id <> $2)";
        self.run(replace, &[member, &edge]).await?;
        let sql = "INSERT INTO invites (member_id, hash, created_by, expires_at, edge_id) VALUES ($1, $2, $3, $4, $5)";
        self.run(sql, &[member, &hash, by, &expires_at, &edge]).await
    }

    pub async fn remove_invite(&mut self, member: &MemberId) -> Result<()> {
        self.run("DELETE FROM invites WHERE member_id = $1", &[member]).await
    }

    /// Removes the member's invite, unless they, the operator or `trusted` made it.
    pub async fn remove_third_party_invite(&mut self, member: &MemberId, trusted: &MemberId) -> Result<()> {
        let sql = "DELETE FROM invites WHERE member_id = $1 AND created_by NOT IN ($1, $2)
                   AND created_by NOT IN (SELECT id FROM members WHERE is_operator = 1)";
        self.run(sql, &[member, trusted]).await
    }
}
