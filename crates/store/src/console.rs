//! What admins see of a whole team, and the boxes of the whole installation.

use rowhouse_contract::ids::{MemberId, OrgId, TeamId};

use crate::audit::literal;
use crate::boxes::select_boxes;
use crate::values::record;
use crate::{BoxRow, Reader, Result};

record! {
    #[derive(Default)]
    pub struct TeamCounts {
        members: u64,
        joined: u64,
        agents: u64,
        boxes: u64,
        turns: u64,
    }
}

pub struct BoxFilter<'a> {
    pub org: &'a OrgId,
    pub team: &'a TeamId,
    pub holder: Option<&'a MemberId>,
    /// In lower case. It is looked for in the names of the member and the agent.
    pub words: &'a str,
}

impl Reader {
    pub async fn team_counts(&mut self, team: &TeamId) -> Result<TeamCounts> {
        let sql = "SELECT COUNT(*) AS members, CAST(COALESCE(SUM(m.claimed), 0) AS BIGINT) AS joined,
                       (SELECT COUNT(*) FROM agents WHERE team_id = $1) AS agents,
                       (SELECT COUNT(*) FROM boxes WHERE team_id = $1 AND purpose = 'home') AS boxes,
                       (SELECT COUNT(*) FROM conversations WHERE open_turn IS NOT NULL AND team_id = $1) AS turns
                   FROM memberships s JOIN members m ON m.id = s.member_id WHERE s.team_id = $1";
        Ok(self.first(sql, &[team]).await?.unwrap_or_default())
    }

    /// Members' own boxes, by the names of the member and the agent, from after the two that are given.
    pub async fn boxes(
        &mut self,
        filter: &BoxFilter<'_>,
        after: (&str, &str),
        limit: usize,
    ) -> Result<Vec<BoxRow>> {
        let BoxFilter { org, team, holder, words } = filter;
        let words = format!("%{}%", literal(words));
        // Each has an index of its own to start from.
        macro_rules! of {
            ($whose:literal) => {
                concat!(
                    select_boxes!("WHERE b.team_id = $2 AND b.purpose = 'home' AND "),
                    $whose,
                    r" AND m.name >= $3 AND (m.name > $3 OR a.name > $4) AND m.name || ' ' || a.name LIKE $5 ESCAPE '\'
                       ORDER BY m.name, a.name LIMIT $6"
                )
            };
        }
        let (sql, whose) = match holder {
            Some(holder) => (of!("b.holder = $1"), holder.as_str()),
            None => (of!("m.org_id = $1"), org.as_str()),
        };
        self.all(sql, &[&whose, team, &after.0, &after.1, &words, &limit]).await
    }

    /// Boxes of every org and purpose, by id.
    pub async fn all_boxes(&mut self, after_id: &str, limit: usize) -> Result<Vec<BoxRow>> {
        self.all(select_boxes!("WHERE b.id > $1 ORDER BY b.id LIMIT $2"), &[&after_id, &limit]).await
    }
}
