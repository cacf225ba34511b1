//! The calls that boxes make to models: first as reservations, and then as what they used.

use rowhouse_contract::ids::{MemberId, ModelCallId, OrgId, TeamId};
use rowhouse_contract::proto::Usage;

use crate::values::{Number, record};
use crate::{Holder, Reader, Result, Writer};

record! {
    /// A call that is running, with the most that it can use.
    pub struct ReservationRow {
        id: ModelCallId,
        broker_run: String,
        org_id: OrgId,
        team_id: TeamId,
        /// Who it counts to.
        holder: Holder,
        at: i64,
        model: String,
        input_tokens: u64,
        output_tokens: u64,
        input_price: Option<u64>,
        output_price: Option<u64>,
        cost: Option<u64>,
    }
}

record! {
    /// One member's use of one model on one day.
    pub struct UsageRow {
        /// The midnight, in UTC, that begins the day.
        day: i64,
        /// `(rooms)` for calls that count to no member, and `None` for members who have been removed.
        member: Option<String>,
        model: String,
        calls: u64,
        input_tokens: u64,
        output_tokens: u64,
        /// Of the calls that had a price.
        cost: Option<u64>,
        estimated: bool,
    }
}

record! {
    pub struct Sums {
        tokens: u64,
        cost: u64,
    }
}

/// Whose calls to add up: an org's, narrowed to a team, and then to a member.
pub struct Spenders {
    pub org: OrgId,
    pub team: Option<TeamId>,
    pub holder: Option<MemberId>,
}

impl Reader {
    /// Oldest first. Without `holder`, all of the team's.
    pub async fn usage(
        &mut self,
        team: &TeamId,
        holder: Option<&MemberId>,
        since: i64,
    ) -> Result<Vec<UsageRow>> {
        let sql = "SELECT c.at - c.at % 86400000 AS day,
                       CASE WHEN c.holder LIKE 'mem%' THEN m.name ELSE '(rooms)' END AS member,
                       c.model, COUNT(*) AS calls,
                       CAST(SUM(c.input_tokens) AS BIGINT) AS input_tokens,
                       CAST(SUM(c.output_tokens) AS BIGINT) AS output_tokens,
                       CAST(SUM(c.cost) AS BIGINT) AS cost, MAX(c.estimated) AS estimated
                   FROM model_calls c LEFT JOIN members m ON m.id = c.holder
                   WHERE c.team_id = $1 AND c.holder = COALESCE($2, c.holder) AND c.at >= $3
                   GROUP BY 1, 2, 3 ORDER BY 1, 2 NULLS FIRST, 3";
        self.all(sql, &[team, &holder.cloned(), &since]).await
    }

    /// `since` is a midnight.
    pub async fn spent(&mut self, by: &Spenders, since: i64) -> Result<Sums> {
        let sql = "SELECT CAST(COALESCE(SUM(tokens), 0) AS BIGINT) AS tokens,
                       CAST(COALESCE(SUM(cost), 0) AS BIGINT) AS cost
                   FROM spending WHERE org_id = $1 AND team_id = COALESCE($2, team_id)
                       AND holder = COALESCE($3, holder) AND day >= $4";
        let sums = self.first(sql, &[&by.org, &by.team, &by.holder, &since]).await?;
        Ok(sums.unwrap_or(Sums { tokens: 0, cost: 0 }))
    }

    pub async fn reserved(&mut self, by: &Spenders) -> Result<Sums> {
        let sql = "SELECT CAST(COALESCE(SUM(input_tokens + output_tokens), 0) AS BIGINT) AS tokens,
                       CAST(COALESCE(SUM(cost), 0) AS BIGINT) AS cost
                   FROM reservations WHERE org_id = $1 AND team_id = COALESCE($2, team_id)
                       AND holder = COALESCE($3, holder)";
        let sums = self.first(sql, &[&by.org, &by.team, &by.holder]).await?;
        Ok(sums.unwrap_or(Sums { tokens: 0, cost: 0 }))
    }

    pub async fn reservations(&mut self) -> Result<Vec<ReservationRow>> {
        self.all("SELECT * FROM reservations", &[]).await
    }

    pub async fn has_call_after(&mut self, team: &TeamId, holder: &MemberId, after: i64) -> Result<bool> {
        let sql =
            "SELECT 1 AS number FROM model_calls WHERE team_id = $1 AND at > $3 AND holder = $2 LIMIT 1";
        Ok(self.first::<Number>(sql, &[team, holder, &after]).await?.is_some())
    }
}

impl Writer {
    pub async fn add_reservation(&mut self, call: &ReservationRow) -> Result<()> {
        let sql = "INSERT INTO reservations (id, broker_run, org_id, team_id, holder, at, model,
                       input_tokens, output_tokens, input_price, output_price, cost)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)";
        let ReservationRow { id, broker_run, org_id, team_id, holder, at, model, .. } = call;
        let ReservationRow {
            input_tokens: input,
            output_tokens: output,
            input_price,
            output_price,
            cost,
            ..
        } = call;
        self.run_on_one_row(
            sql,
            &[
                id,
                broker_run,
                org_id,
                team_id,
                holder,
                at,
                model,
                input,
                output,
                input_price,
                output_price,
                cost,
            ],
        )
        .await
    }

    /// Removes the reservation. Only the first to ask gets it, so no call is charged twice.
    pub async fn take_reservation(&mut self, id: &ModelCallId) -> Result<Option<ReservationRow>> {
        self.return_one_row("DELETE FROM reservations WHERE id = $1 RETURNING *", &[id]).await
    }

    pub async fn add_model_call(
        &mut self,
        call: &ReservationRow,
        at: i64,
        usage: Usage,
        cost: Option<u64>,
    ) -> Result<()> {
        let ReservationRow { id, org_id, team_id, holder, model, .. } = call;
        let Usage { input_tokens, output_tokens, estimated } = usage;
        let sql = "INSERT INTO model_calls
                       (id, team_id, holder, at, model, input_tokens, output_tokens, cost, estimated)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        self.run_on_one_row(
            sql,
            &[id, team_id, holder, &at, model, &input_tokens, &output_tokens, &cost, &estimated],
        )
        .await?;
        let sql = "INSERT INTO spending (org_id, day, team_id, holder, tokens, cost)
                   VALUES ($1, $2 - $2 % 86400000, $3, $4, $5, $6)
                   ON CONFLICT (org_id, day, team_id, holder)
                   DO UPDATE SET tokens = spending.tokens + $5, cost = spending.cost + $6";
        let (tokens, cost) = (input_tokens + output_tokens, cost.unwrap_or_default());
        self.run_on_one_row(sql, &[org_id, &at, team_id, holder, &tokens, &cost]).await
    }
}
