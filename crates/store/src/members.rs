//! Members, each as seen in one of their teams.

use rowhouse_contract::ids::{MemberId, MembershipId, OrgId, TeamId};

use crate::orgs::Id;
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
        /// Also the id of their own scope in that team.
        membership_id: MembershipId,
        /// In that team.
        role: String,
        password_hash: Option<String>,
        is_operator: bool,
        is_owner: bool,
        claimed: bool,
        suspended: bool,
        /// Why single sign-on has signed them out.
        lapse: Option<String>,
        address_hash: Option<String>,
        /// An IANA name.
        time_zone: Option<String>,
        created_at: i64,
    }
}

/// A query for `MemberRow`s, with further columns if `also` names them. It leaves out whoever is suspended,
/// unless it starts with `even suspended`, so no way of signing in or of acting for a member has to remember to.
macro_rules! select_members {
    ($(also $columns:literal,)? then $rest:literal) => {
        concat!(
            $crate::members::select_members!(@from $($columns)?),
            "AND m.suspended = 0 ",
            $rest
        )
    };
    (even suspended $rest:expr) => {
        concat!($crate::members::select_members!(@from), $rest)
    };
    (@from $($columns:literal)?) => {
        concat!(
            "SELECT m.*, o.name AS org, t.id AS team_id, t.name AS team, ms.id AS membership_id, ms.role",
            $(", ", $columns,)?
            " FROM members m JOIN orgs o ON o.id = m.org_id JOIN memberships ms ON ms.member_id = m.id
              JOIN teams t ON t.id = ms.team_id "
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
    /// The operator in each of their teams, their first team first.
    pub async fn operator(&mut self) -> Result<Vec<MemberRow>> {
        self.all(select_members!(then "WHERE m.is_operator = 1 ORDER BY ms.place"), &[]).await
    }

    pub async fn member(&mut self, team: &TeamId, name_or_id: &str) -> Result<Option<MemberRow>> {
        Ok(self.member_even_if_suspended(team, name_or_id).await?.filter(|member| !member.suspended))
    }

    pub async fn member_even_if_suspended(
        &mut self,
        team: &TeamId,
        name_or_id: &str,
    ) -> Result<Option<MemberRow>> {
        let sql = select_members!(even suspended
            "WHERE ms.team_id = $1 AND ms.member_id =
                 COALESCE((SELECT member_id FROM memberships WHERE team_id = $1 AND member_name = $2), $2)"
        );
        self.first(sql, &[team, &name_or_id]).await
    }

    /// In their first team, and even if they are suspended.
    pub async fn account(&mut self, org: &OrgId, name_or_id: &str) -> Result<Option<MemberRow>> {
        let sql = select_members!(even suspended
            "WHERE m.org_id = $1 AND m.id = COALESCE((SELECT id FROM members WHERE org_id = $1 AND name = $2), $2)
             ORDER BY ms.place LIMIT 1"
        );
        self.first(sql, &[org, &name_or_id]).await
    }

    /// In their first team. Without `org`, it is the oldest org that has someone of that name, so that a newer org
    /// cannot take a name from an older one.
    pub async fn member_by_name(&mut self, org: Option<&str>, name: &str) -> Result<Option<MemberRow>> {
        let sql = select_members!(then
            "WHERE m.name = $2 AND o.name = COALESCE($1, o.name) ORDER BY o.created_at, o.id, ms.place LIMIT 1"
        );
        self.first(sql, &[&crate::orgs::folded(org), &name]).await
    }
}

impl Writer {
    pub async fn add_member(&mut self, member: NewMember<'_>) -> Result<()> {
        let NewMember { id, org, name, is_operator, created_at } = member;
        let sql = "INSERT INTO members (id, org_id, name, is_operator, is_owner, claimed, created_at)
                   VALUES ($1, $2, $3, $4, 0, $4, $5)";
        self.run(sql, &[id, org, &name, &is_operator, &created_at]).await
    }

    /// Also puts the member in the team, if they are not in it, and an owner in every team. Whoever stops being
    /// an owner gets `role` in all of those.
    pub async fn set_role(
        &mut self,
        member: &MemberId,
        team: &TeamId,
        role: &str,
        is_owner: bool,
    ) -> Result<()> {
        let sql = "UPDATE memberships SET role = $2
                   WHERE member_id = $1 AND (SELECT is_owner FROM members WHERE id = $1) = 1";
        self.run(sql, &[member, &role]).await?;
        self.run("UPDATE members SET is_owner = $2 WHERE id = $1", &[member, &is_owner]).await?;
        self.put_membership(member, team, role).await?;
        if is_owner {
            let sql = "SELECT t.id FROM teams t JOIN members m ON m.org_id = t.org_id WHERE m.id = $1
                       ORDER BY t.created_at, t.id";
            for Id { id } in self.all::<Id<TeamId>>(sql, &[member]).await? {
                self.put_membership(member, &id, role).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn put_membership(
        &mut self,
        member: &MemberId,
        team: &TeamId,
        role: &str,
    ) -> Result<()> {
        let sql = "INSERT INTO memberships (id, member_id, member_name, team_id, role, place)
                   VALUES (COALESCE((SELECT id FROM vacated_memberships WHERE member_id = $2 AND team_id = $3), $1),
                       $2, (SELECT name FROM members WHERE id = $2), $3, $4,
                       (SELECT COALESCE(MAX(place), 0) + 1 FROM memberships WHERE member_id = $2))
                   ON CONFLICT (member_id, team_id) DO UPDATE SET role = excluded.role";
        self.run(sql, &[&MembershipId::random(), member, team, &role]).await?;
        self.run("DELETE FROM vacated_memberships WHERE member_id = $1 AND team_id = $2", &[member, team])
            .await
    }

    pub async fn rename_member(&mut self, member: &MemberId, name: &str) -> Result<()> {
        self.run("UPDATE members SET name = $2 WHERE id = $1", &[member, &name]).await?;
        self.run("UPDATE boxes SET member = $2 WHERE holder = $1", &[member, &name]).await?;
        self.run("UPDATE memberships SET member_name = $2 WHERE member_id = $1", &[member, &name]).await
    }

    /// Their credentials are deleted, as are the links that they made, so none of those returns with them.
    pub async fn suspend(&mut self, member: &MemberId) -> Result<()> {
        self.remove_telegram_link(member).await?;
        self.remove_shares_of(member).await?;
        for sql in [
            "UPDATE members SET suspended = 1 WHERE id = $1",
            "DELETE FROM tokens WHERE member_id = $1",
            "DELETE FROM mcp_clients WHERE member_id = $1",
            "DELETE FROM oauth_codes WHERE member_id = $1",
            "UPDATE triggers SET hash = NULL WHERE member_id = $1",
            "DELETE FROM password_resets WHERE member_id = $1",
            "DELETE FROM device_requests WHERE member_id = $1",
            "DELETE FROM invites WHERE member_id = $1 OR created_by = $1",
        ] {
            self.run(sql, &[member]).await?;
        }
        Ok(())
    }

    pub async fn set_address_hash(&mut self, member: &MemberId, hash: &str) -> Result<()> {
        self.run("UPDATE members SET address_hash = $2 WHERE id = $1", &[member, &hash]).await
    }

    pub async fn resume(&mut self, member: &MemberId) -> Result<()> {
        self.run("UPDATE members SET suspended = 0 WHERE id = $1", &[member]).await
    }

    pub async fn set_password_hash(&mut self, member: &MemberId, hash: &str) -> Result<()> {
        self.run("UPDATE members SET password_hash = $2, claimed = 1 WHERE id = $1", &[member, &hash]).await
    }

    /// Their tokens, invites and conversations go with them.
    pub async fn remove_member(&mut self, member: &MemberId) -> Result<()> {
        self.run("DELETE FROM members WHERE id = $1", &[member]).await
    }
}
