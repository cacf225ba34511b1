//! Operations, and the steps and lines that they report.

use rowhouse_contract::ids::{BoxId, OperationId};

use crate::values::{Number, record};
use crate::{MemberRow, Reader, Result, Writer};

record! {
    pub struct OperationRow {
        id: OperationId,
        kind: String,
        subject: String,
        /// `None` for the operator's.
        box_id: Option<BoxId>,
        /// Of that box.
        agent: Option<String>,
        started_by: Option<String>,
        state: String,
        cancellable: bool,
        cancelling: bool,
        step: String,
        done_bytes: Option<u64>,
        total_bytes: Option<u64>,
        /// JSON.
        ending: Option<String>,
        started_at: i64,
        ended_at: Option<i64>,
    }
}

record! {
    pub struct OperationEventRow {
        seq: u64,
        is_step: bool,
        text: String,
        at: i64,
    }
}

pub struct NewOperationRow<'a> {
    pub id: &'a OperationId,
    pub kind: &'a str,
    pub subject: &'a str,
    pub box_id: Option<BoxId>,
    pub started_by: Option<String>,
    pub claim: Option<String>,
    pub cancellable: bool,
    pub edge: &'a str,
    pub at: i64,
}

/// How far a running operation is.
#[derive(Clone, Default)]
pub struct OperationProgress {
    pub step: String,
    pub done_bytes: Option<u64>,
    pub total_bytes: Option<u64>,
    /// It can no longer be cancelled.
    pub committed: bool,
}

/// Which of the operations that a member sees. An empty text matches all.
#[derive(Clone, Copy, Default)]
pub struct OperationFilter<'a> {
    pub id: &'a str,
    pub box_id: &'a str,
    pub agent: &'a str,
    pub state: &'a str,
}

macro_rules! select_operations {
    ($rest:literal) => {
        concat!(
            "SELECT o.*, a.name AS agent FROM operations o
             LEFT JOIN boxes b ON b.id = o.box_id LEFT JOIN agents a ON a.id = b.agent_id ",
            $rest
        )
    };
}

impl Reader {
    pub async fn operation(&mut self, id: &OperationId) -> Result<Option<OperationRow>> {
        self.first(select_operations!("WHERE o.id = $1"), &[id]).await
    }

    /// The latest first: those of the member's own boxes, with `shares` those of the team's and their isolated
    /// rooms', and for the operator those of no box.
    pub async fn operations_seen_by(
        &mut self,
        (member, shares): (&MemberRow, bool),
        filter: OperationFilter<'_>,
        (before, before_id): (i64, &str),
        limit: usize,
    ) -> Result<Vec<OperationRow>> {
        let sql = select_operations!(
            "WHERE (o.box_id IS NULL AND $1 = 1 OR o.box_id IN (
                 SELECT id FROM boxes WHERE team_id = $2 AND (holder = $3 OR $4 = 1 AND (holder = $2
                     OR holder IN (SELECT room_id FROM room_members WHERE membership_id = $5)))))
             AND $6 IN ('', o.id) AND $7 IN ('', o.box_id) AND $8 IN ('', a.name) AND $9 IN ('', o.state)
             AND (o.started_at, o.id) < ($10, $11) ORDER BY o.started_at DESC, o.id DESC LIMIT $12"
        );
        self.all(
            sql,
            &[
                &member.is_operator,
                &member.team_id,
                &member.id,
                &shares,
                &member.membership_id,
                &filter.id,
                &filter.box_id,
                &filter.agent,
                &filter.state,
                &before,
                &before_id,
                &limit,
            ],
        )
        .await
    }

    pub async fn operation_events(&mut self, id: &OperationId, after: u64) -> Result<Vec<OperationEventRow>> {
        let sql = "SELECT * FROM operation_events WHERE operation_id = $1 AND seq > $2 ORDER BY seq";
        self.all(sql, &[id, &after]).await
    }

    /// The running one that has it.
    pub async fn operation_with_claim(&mut self, claim: &str) -> Result<Option<OperationRow>> {
        self.first(select_operations!("WHERE o.claim = $1 AND o.ended_at IS NULL"), &[&claim]).await
    }

    /// Those in all boxes of that box's holder, or without a box the operator's.
    pub async fn count_running_operations(&mut self, box_id: Option<&BoxId>) -> Result<u64> {
        let sql = "SELECT COUNT(*) AS number FROM operations o LEFT JOIN boxes b ON b.id = o.box_id
                   WHERE o.ended_at IS NULL
                   AND COALESCE(b.holder, '') = COALESCE((SELECT holder FROM boxes WHERE id = $1), '')";
        Ok(self.first(sql, &[&box_id.cloned()]).await?.map_or(0, |Number { number }| number))
    }

    /// The running ones that are this edge's, or whose edge has gone.
    pub async fn operations_left_to(&mut self, edge: &str) -> Result<Vec<OperationRow>> {
        let sql = select_operations!(
            "WHERE o.ended_at IS NULL AND (o.edge_id = $1 OR o.edge_id NOT IN (SELECT id FROM edges))"
        );
        self.all(sql, &[&edge]).await
    }
}

impl Writer {
    /// Of the ended operations of the same box, or of no box, the latest `kept` stay.
    pub async fn add_operation(&mut self, new: &NewOperationRow<'_>, kept: usize) -> Result<()> {
        let sql = "DELETE FROM operations WHERE id IN (
                       SELECT id FROM operations
                       WHERE ended_at IS NOT NULL AND (box_id = $1 OR box_id IS NULL AND $1 IS NULL)
                       ORDER BY started_at DESC, id DESC LIMIT 1000 OFFSET $2)";
        self.run(sql, &[&new.box_id, &kept]).await?;
        let sql =
            "INSERT INTO operations (id, kind, subject, box_id, started_by, claim, cancellable, edge_id,
                       started_at, state, cancelling, step)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 'running', 0, '')";
        let NewOperationRow { id, kind, subject, box_id, started_by, claim, cancellable, edge, at } = new;
        self.run(sql, &[id, kind, subject, box_id, started_by, claim, cancellable, edge, at]).await
    }

    /// Events that are there already are skipped. Every step stays, and the lines after `lines_after`.
    pub async fn report_on_operation(
        &mut self,
        id: &OperationId,
        progress: &OperationProgress,
        events: &[OperationEventRow],
        lines_after: u64,
    ) -> Result<()> {
        let sql = "UPDATE operations SET step = $2, done_bytes = $3, total_bytes = $4, cancellable = $5
                   WHERE id = $1";
        let OperationProgress { step, done_bytes, total_bytes, committed } = progress;
        self.run(sql, &[id, step, done_bytes, total_bytes, &!committed]).await?;
        for OperationEventRow { seq, is_step, text, at } in events {
            let sql = "INSERT INTO operation_events (operation_id, seq, is_step, text, at)
                       VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
            self.run(sql, &[id, seq, is_step, text, at]).await?;
        }
        let sql = "DELETE FROM operation_events WHERE operation_id = $1 AND is_step = 0 AND seq <= $2";
        self.run(sql, &[id, &lines_after]).await
    }

    pub async fn ask_to_cancel_operation(&mut self, id: &OperationId) -> Result<()> {
        self.run("UPDATE operations SET cancelling = 1 WHERE id = $1 AND ended_at IS NULL", &[id]).await
    }

    /// One that has ended stays as it is.
    pub async fn end_operation(
        &mut self,
        id: &OperationId,
        state: &str,
        ending: &str,
        at: i64,
    ) -> Result<()> {
        let sql =
            "UPDATE operations SET state = $2, ending = $3, ended_at = $4, cancellable = 0, cancelling = 0
                   WHERE id = $1 AND ended_at IS NULL";
        self.run(sql, &[id, &state, &ending, &at]).await
    }

    pub async fn remove_operations_ended_before(&mut self, time: i64) -> Result<()> {
        self.run("DELETE FROM operations WHERE ended_at < $1", &[&time]).await
    }
}
