//! The calls that boxes made to models.

use rowhouse_contract::ids::{MemberId, ModelCallId, TeamId};

use crate::values::record;
use crate::{BoxRow, Reader, Result, Writer};

pub struct ModelCall<'a> {
    pub id: &'a ModelCallId,
    pub from: &'a BoxRow,
    pub at: i64,
    pub model: &'a str,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub estimated: bool,
}

record! {
    /// One member's use of one model on one day.
    pub struct UsageRow {
        /// The midnight, in UTC, that begins the day.
        day: i64,
        /// `None` for members who have been removed.
        member: Option<String>,
        model: String,
        calls: u64,
        input_tokens: u64,
        output_tokens: u64,
        estimated: bool,
    }
}

impl Reader {
    /// Oldest first. Without `holder`, all of the team's.
    pub async fn usage(
        &mut self,
        team: &TeamId,
        holder: Option<&MemberId>,
        since: i64,
    ) -> Result<Vec<UsageRow>> {
        let sql = "SELECT c.at - c.at % 86400000 AS day, m.name AS member, c.model, COUNT(*) AS calls,
                       CAST(SUM(c.input_tokens) AS BIGINT) AS input_tokens,
                       CAST(SUM(c.output_tokens) AS BIGINT) AS output_tokens, MAX(c.estimated) AS estimated
                   FROM model_calls c LEFT JOIN members m ON m.id = c.holder
                   WHERE c.team_id = $1 AND c.holder = COALESCE($2, c.holder) AND c.at >= $3
                   GROUP BY 1, 2, 3 ORDER BY 1, 2, 3";
        self.all(sql, &[team, &holder.cloned(), &since]).await
    }
}

impl Writer {
    /// A call that is added twice counts once.
    pub async fn add_model_call(&mut self, call: ModelCall<'_>) -> Result<()> {
        let ModelCall { id, from, at, model, input_tokens, output_tokens, estimated } = call;
        let sql =
            "INSERT INTO model_calls (id, team_id, holder, at, model, input_tokens, output_tokens, estimated)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING";
        self.run(
            sql,
            &[id, &from.team_id, &from.holder, &at, &model, &input_tokens, &output_tokens, &estimated],
        )
        .await
    }
}
