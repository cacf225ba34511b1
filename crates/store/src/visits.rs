//! Where each member's boxes went.

use rowhouse_contract::ids::{MemberId, OrgId, TeamId};

use crate::audit::literal;
use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct VisitRow {
        member_id: MemberId,
        /// Given when the row is added.
        seq: u64,
        team_id: TeamId,
        at: i64,
        agent: String,
        connector: Option<String>,
        host: String,
        port: u32,
        allowed: bool,
        reason: String,
        secrets: String,
        count: u64,
    }
}

pub struct VisitFilter<'a> {
    pub member: &'a MemberId,
    pub team: &'a TeamId,
    pub agent: Option<String>,
    /// In lower case. It is looked for in the host, the reason and the secrets' names.
    pub words: String,
}

impl Reader {
    /// Newest first.
    pub async fn visits(
        &mut self,
        filter: VisitFilter<'_>,
        before_seq: u64,
        limit: usize,
    ) -> Result<Vec<VisitRow>> {
        let VisitFilter { member, team, agent, words } = filter;
        let sql = r"SELECT * FROM visits
                    WHERE member_id = $1 AND team_id = $2 AND seq < $3 AND agent = COALESCE($4, agent)
                        AND LOWER(host || ' ' || reason || ' ' || secrets) LIKE $5 ESCAPE '\'
                    ORDER BY seq DESC LIMIT $6";
        self.all(sql, &[member, team, &before_seq, &agent, &format!("%{}%", literal(&words)), &limit]).await
    }
}

impl Writer {
    pub async fn prune_visits(&mut self, org: &OrgId, before: i64) -> Result<()> {
        let sql =
            "DELETE FROM visits WHERE at < $2 AND member_id IN (SELECT id FROM members WHERE org_id = $1)";
        self.run(sql, &[org, &before]).await
    }

    /// The member's oldest visits make way, so that at most `kept` remain.
    pub async fn add_visit(&mut self, visit: &VisitRow, kept: usize) -> Result<()> {
        let VisitRow {
            member_id,
            team_id,
            at,
            agent,
            connector,
            host,
            port,
            allowed,
            reason,
            secrets,
            count,
            ..
        } = visit;
        let sql = "INSERT INTO visits
                       (member_id, seq, team_id, at, agent, connector, host, port, allowed, reason, secrets, count)
                   VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM visits WHERE member_id = $1),
                       $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
        self.run(
            sql,
            &[member_id, team_id, at, agent, connector, host, port, allowed, reason, secrets, count],
        )
        .await?;
        let sql = "DELETE FROM visits
                   WHERE member_id = $1 AND seq <= (SELECT MAX(seq) FROM visits WHERE member_id = $1) - $2";
        self.run(sql, &[member_id, &kept]).await
    }

    /// Whether the report is new. Those from before `forget_before` are no longer recognised.
    pub async fn note_traffic_report(&mut self, id: &str, now: i64, forget_before: i64) -> Result<bool> {
        self.run("DELETE FROM traffic_reports WHERE at < $1", &[&forget_before]).await?;
        let sql = "INSERT INTO traffic_reports (id, at) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1 AS number";
        Ok(self.first::<Number>(sql, &[&id, &now]).await?.is_some())
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::on_both;

    #[tokio::test]
    async fn a_report_is_new_only_once_for_as_long_as_it_is_remembered() {
        on_both(async |store| {
            let mut writer = store.write().await.unwrap();
            for (id, forget_before, is_new) in
                [("a", 0, true), ("b", 0, true), ("a", 5, false), ("a", 6, true)]
            {
                assert_eq!(writer.note_traffic_report(id, 5, forget_before).await.unwrap(), is_new);
            }
        })
        .await;
    }
}
