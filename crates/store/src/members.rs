//! Orgs, their teams, and the members of both.

use rowhouse_contract::ids::{MemberId, OrgId, TeamId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    /// A member as seen in one of their teams.
    pub struct MemberRow {
        id: MemberId,
        name: String,
        org_id: OrgId,
        org: String,
        team_id: TeamId,
        team: String,
        /// In that team.
        role: String,
        password_hash: Option<String>,
        is_operator: bool,
        is_owner: bool,
        claimed: bool,
        created_at: i64,
    }
}

record! {
    struct Org {
        id: OrgId,
    }
}

/// A query for `MemberRow`s, with further columns if `also` names them.
macro_rules! select_members {
    ($(also $columns:literal,)? then $rest:literal) => {
        concat!(
            "SELECT m.*, o.name AS org, t.id AS team_id, t.name AS team, ms.role", $(", ", $columns,)?
            " FROM members m JOIN orgs o ON o.id = m.org_id JOIN memberships ms ON ms.member_id = m.id
              JOIN teams t ON t.id = ms.team_id ",
            $rest
        )
    };
}
pub(crate) use select_members;

pub struct NewMember<'a> {
    pub id: &'a MemberId,
    pub org: &'a OrgId,
    pub name: &'a str,
    pub is_operator: bool,
    pub created_at: i64,
}

impl Reader {
    /// The operator in each of their teams, the oldest team first.
    pub async fn operator(&mut self) -> Result<Vec<MemberRow>> {
        self.all(select_members!(then "WHERE m.is_operator = 1 ORDER BY t.created_at"), &[]).await
    }

    pub async fn member(&mut self, team: &TeamId, name_or_id: &str) -> Result<Option<MemberRow>> {
        let sql = select_members!(then "WHERE t.id = $1 AND (m.id = $2 OR m.name = $2)");
        self.first(sql, &[team, &name_or_id]).await
    }

    /// Oldest first.
    pub async fn org_ids(&mut self) -> Result<Vec<OrgId>> {
        let orgs: Vec<Org> = self.all("SELECT id FROM orgs ORDER BY created_at, id", &[]).await?;
        Ok(orgs.into_iter().map(|org| org.id).collect())
    }

    /// Without `name`, the oldest.
    pub async fn org_by_name(&mut self, name: Option<&str>) -> Result<Option<OrgId>> {
        let sql = "SELECT id FROM orgs WHERE name = COALESCE($1, name) ORDER BY created_at LIMIT 1";
        Ok(self.first(sql, &[&name.map(str::to_owned)]).await?.map(|Org { id }| id))
    }

    /// Without `org`, the search is in the oldest org.
    pub async fn member_by_name(&mut self, org: Option<&str>, name: &str) -> Result<Option<MemberRow>> {
        let sql = select_members!(then
            "WHERE m.name = $2 AND o.name = COALESCE($1, (SELECT name FROM orgs ORDER BY created_at LIMIT 1))
             ORDER BY t.created_at LIMIT 1"
        );
        self.first(sql, &[&org.map(str::to_owned), &name]).await
    }

    pub async fn members(&mut self, team: &TeamId, after_name: &str, limit: usize) -> Result<Vec<MemberRow>> {
        let sql = select_members!(then "WHERE t.id = $1 AND m.name > $2 ORDER BY m.name LIMIT $3");
        self.all(sql, &[team, &after_name, &limit]).await
    }
}

impl Writer {
    pub async fn add_org(&mut self, id: &OrgId, name: &str, now: i64) -> Result<()> {
        self.run("INSERT INTO orgs (id, name, created_at) VALUES ($1, $2, $3)", &[id, &name, &now]).await
    }

    pub async fn add_team(&mut self, id: &TeamId, org: &OrgId, name: &str, now: i64) -> Result<()> {
        let sql = "INSERT INTO teams (id, org_id, name, created_at) VALUES ($1, $2, $3, $4)";
        self.run(sql, &[id, org, &name, &now]).await
    }

    pub async fn add_member(&mut self, member: NewMember<'_>) -> Result<()> {
        let NewMember { id, org, name, is_operator, created_at } = member;
        let sql = "INSERT INTO members (id, org_id, name, is_operator, is_owner, claimed, created_at)
                   VALUES ($1, $2, $3, $4, 0, $4, $5)";
        self.run(sql, &[id, org, &name, &is_operator, &created_at]).await
    }

    /// Also puts the member in the team, if they are not in it.
    pub async fn set_role(
        &mut self,
        member: &MemberId,
        team: &TeamId,
        role: &str,
        is_owner: bool,
    ) -> Result<()> {
        let sql = "INSERT INTO memberships (member_id, team_id, role) VALUES ($1, $2, $3)
                   ON CONFLICT (member_id, team_id) DO UPDATE SET role = excluded.role";
        self.run(sql, &[member, team, &role]).await?;
        self.run("UPDATE members SET is_owner = $2 WHERE id = $1", &[member, &is_owner]).await
    }

    pub async fn rename_member(&mut self, member: &MemberId, name: &str) -> Result<()> {
        self.run("UPDATE members SET name = $2 WHERE id = $1", &[member, &name]).await
    }

    pub async fn set_password_hash(&mut self, member: &MemberId, hash: &str) -> Result<()> {
        self.run("UPDATE members SET password_hash = $2, claimed = 1 WHERE id = $1", &[member, &hash]).await
    }

    /// Their tokens, invites and conversations go with them.
    pub async fn remove_member(&mut self, member: &MemberId) -> Result<()> {
        self.run("DELETE FROM members WHERE id = $1", &[member]).await
    }
}
