//! Deleting a membership, a team or an org: the rows that no reference takes along. Their boxes must have been
//! discarded.

use rowhouse_contract::ids::{MemberId, OrgId, TeamId};

use super::Id;
use crate::{BundleRow, MemberRow, Reader, Result, Writer};

/// The memberships of the team `$1`, with those that are vacated.
macro_rules! all_memberships {
    ($columns:literal) => {
        concat!(
            "(SELECT ",
            $columns,
            " FROM memberships WHERE team_id = $1 UNION ALL ",
            "SELECT ",
            $columns,
            " FROM vacated_memberships WHERE team_id = $1)"
        )
    };
}

impl Reader {
    /// Those who are in no other team.
    pub async fn members_only_in(&mut self, team: &TeamId) -> Result<Vec<MemberId>> {
        let sql = "SELECT member_id AS id FROM memberships ms WHERE team_id = $1 AND NOT EXISTS
                       (SELECT 1 FROM memberships other WHERE other.member_id = ms.member_id AND other.team_id <> $1)";
        Ok(self.all::<Id<MemberId>>(sql, &[team]).await?.into_iter().map(|member| member.id).collect())
    }

    /// Those that one member, or else each, has of their own in a team.
    pub async fn own_bundles_in(
        &mut self,
        team: &TeamId,
        member: Option<&MemberId>,
    ) -> Result<Vec<BundleRow>> {
        let sql = concat!(
            "SELECT x.*, s.kind AS scope, a.name AS agent FROM bundles x JOIN scopes s ON s.id = x.scope_id JOIN ",
            all_memberships!("id, member_id"),
            " ms ON ms.id = s.id LEFT JOIN agents a ON a.id = s.agent_id
              WHERE ms.member_id = COALESCE($2, ms.member_id)"
        );
        self.all(sql, &[team, &member.cloned()]).await
    }
}

impl Writer {
    /// All that the member has in this team goes, but for what they shared with it and what their calls cost.
    pub async fn remove_membership(&mut self, member: &MemberRow) -> Result<()> {
        macro_rules! with_its_agents {
            ($table:literal) => {
                concat!(
                    "DELETE FROM ",
                    $table,
                    " WHERE member_id = $1 AND agent_id IN (SELECT id FROM agents WHERE team_id = $2)"
                )
            };
        }
        macro_rules! with_its_connectors {
            ($table:literal) => {
                concat!(
                    "DELETE FROM ",
                    $table,
                    " WHERE member_id = $1 AND connector_id IN
                        (SELECT c.id FROM connectors c JOIN scopes s ON s.id = c.scope_id WHERE s.team_id = $2)"
                )
            };
        }
        for sql in [
            "DELETE FROM commissions WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM conversations WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM inbox_items WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM memories WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM runs WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM schedules WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM suites WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM evaluations WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM projects WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM proposals WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM reviews WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM used_grants WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM visits WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM triggers WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM workflows WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM budgets WHERE member_id = $1 AND team_id = $2",
            "DELETE FROM search_entries WHERE owner = $2 || '/' || $1",
            with_its_agents!("search_entries"),
            with_its_agents!("briefings"),
            with_its_agents!("mcp_clients"),
            with_its_agents!("oauth_codes"),
            with_its_agents!("known_providers"),
            with_its_connectors!("connector_attempts"),
            with_its_connectors!("connector_authorizations"),
        ] {
            self.run(sql, &[&member.id, &member.team_id]).await?;
        }
        for sql in [
            "DELETE FROM scopes WHERE id = $1",
            "DELETE FROM providers WHERE scope_id = $1",
            "DELETE FROM memberships WHERE id = $1",
        ] {
            self.run(sql, &[&member.membership_id]).await?;
        }
        Ok(())
    }

    /// Those who are in no other team must have been removed.
    pub async fn remove_team(&mut self, team: &TeamId) -> Result<()> {
        for sql in [
            // Before the providers, as an agent keeps its model from being deleted.
            "DELETE FROM agents WHERE team_id = $1",
            concat!("DELETE FROM scopes WHERE id IN ", all_memberships!("id")),
            concat!("DELETE FROM providers WHERE scope_id IN ", all_memberships!("id")),
            "DELETE FROM config_versions WHERE org_id = (SELECT org_id FROM teams WHERE id = $1) AND team_id = $1",
            // The team's memory, and each member's and room's, which is `TEAM/ID`. `0` is the character after `/`.
            "DELETE FROM search_entries WHERE owner >= $1 AND owner < $1 || '0'",
            "DELETE FROM teams WHERE id = $1",
        ] {
            self.run(sql, &[team]).await?;
        }
        Ok(())
    }

    /// Its teams must have been removed.
    pub async fn remove_org(&mut self, org: &OrgId) -> Result<()> {
        self.run("DELETE FROM orgs WHERE id = $1", &[org]).await
    }
}
