//! What admins see of a whole team.

use rowhouse_contract::ids::{MemberId, TeamId};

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
    pub team: &'a TeamId,
    pub holder: Option<&'a MemberId>,
    /// In lower case. It is looked for in the names of the member and the agent.
    pub words: &'a str,
}

macro_rules! select_page {
    ($which:literal, $order:literal) => {
        concat!(
            select_boxes!(
                "WHERE b.team_id = $1 AND b.purpose NOT LIKE 'connector:%' AND b.scratch_id IS NULL AND "
            ),
            $which,
            r" AND b.member || ' ' || COALESCE(a.name, b.purpose) LIKE $4 ESCAPE '\' ORDER BY ",
            $order,
            " LIMIT $5"
        )
    };
    (of the team) => {
        select_page!(
            "b.member >= $2 AND (b.member > $2 OR COALESCE(a.name, '(' || b.purpose || ')') > $3)",
            "b.member, agent"
        )
    };
}

impl Reader {
    pub async fn team_counts(&mut self, team: &TeamId) -> Result<TeamCounts> {
        let sql = "SELECT COUNT(*) AS members, CAST(COALESCE(SUM(m.claimed), 0) AS BIGINT) AS joined,
                       (SELECT COUNT(*) FROM agents WHERE team_id = $1) AS agents,
                       (SELECT COUNT(*) FROM boxes WHERE team_id = $1 AND purpose IN ('home', 'workbench')) AS boxes,
                       (SELECT COUNT(*) FROM conversations WHERE open_turn IS NOT NULL AND team_id = $1) AS turns
                   FROM memberships s JOIN members m ON m.id = s.member_id WHERE s.team_id = $1";
        Ok(self.first(sql, &[team]).await?.unwrap_or_default())
    }

    /// All but scratch boxes and those of connectors, by the names of the holder and the agent, from after the two that are given.
    pub async fn boxes(
        &mut self,
        filter: &BoxFilter<'_>,
        after: (&str, &str),
        limit: usize,
    ) -> Result<Vec<BoxRow>> {
        let BoxFilter { team, holder, words } = filter;
        let words = format!("%{}%", literal(words));
        // Each has an index of its own to start from.
        let (sql, start) = match holder {
            Some(holder) => (select_page!("b.holder = $2 AND a.name > $3", "a.name"), holder.as_str()),
            None => (select_page!(of the team), after.0),
        };
        self.all(sql, &[team, &start, &after.1, &words, &limit]).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Store;

    record! {
        struct Step {
            detail: String,
        }
    }

    #[tokio::test]
    async fn a_page_of_a_teams_boxes_is_a_stretch_of_an_index() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), None).await.unwrap();
        let sql = concat!("EXPLAIN QUERY PLAN ", select_page!(of the team));
        let steps: Vec<Step> = store.read().all(sql, &[&"", &"", &"", &"", &1_usize]).await.unwrap();
        let plan = steps.into_iter().map(|step| step.detail).collect::<Vec<_>>().join("\n");
        assert!(plan.contains("member>?") && !plan.contains("B-TREE FOR ORDER BY"), "{plan}");
    }
}
