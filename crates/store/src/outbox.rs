//! What has yet to be delivered through a channel: a queue for each recipient, of which only the head is due.

use rowhouse_contract::ids::{MemberId, ParcelId};

use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct ParcelRow {
        id: ParcelId,
        member_id: MemberId,
        channel: String,
        /// What the channel calls one place that it delivers to.
        recipient: String,
        /// JSON that only its channel reads.
        content: String,
        failures: u32,
        /// `None` while it waits behind another.
        due_at: Option<i64>,
        created_at: i64,
    }
}

impl Reader {
    /// The heads of the queues, soonest first.
    pub async fn next_parcels(&mut self, limit: usize) -> Result<Vec<ParcelRow>> {
        self.all("SELECT * FROM outbox WHERE due_at IS NOT NULL ORDER BY due_at LIMIT $1", &[&limit]).await
    }

    pub async fn count_parcels(&mut self, member: &MemberId, channel: &str, recipient: &str) -> Result<u64> {
        let sql =
            "SELECT COUNT(*) AS number FROM outbox WHERE member_id = $1 AND channel = $2 AND recipient = $3";
        Ok(self.first(sql, &[member, &channel, &recipient]).await?.map_or(0, |Number { number }| number))
    }
}

impl Writer {
    /// At the end of its queue. Its `due_at` counts only if that is empty.
    pub async fn add_parcel(&mut self, row: &ParcelRow) -> Result<()> {
        let ParcelRow { id, member_id, channel, recipient, content, failures, due_at, created_at } = row;
        let sql = "INSERT INTO outbox (id, member_id, channel, recipient, place, content, failures, due_at, created_at)
                   SELECT $1, $2, $3, $4, COALESCE(MAX(place), 0) + 1, $5, $6, CASE WHEN COUNT(*) = 0 THEN $7 END, $8
                   FROM outbox WHERE member_id = $2 AND channel = $3 AND recipient = $4";
        self.run(sql, &[id, member_id, channel, recipient, content, failures, due_at, created_at]).await
    }

    pub async fn put_off_parcel(&mut self, id: &ParcelId, until: i64) -> Result<()> {
        self.run("UPDATE outbox SET due_at = $2, failures = failures + 1 WHERE id = $1", &[id, &until]).await
    }

    /// The next in its queue is then due.
    pub async fn remove_parcel(&mut self, row: &ParcelRow, now: i64) -> Result<()> {
        self.run("DELETE FROM outbox WHERE id = $1", &[&row.id]).await?;
        let sql = "UPDATE outbox SET due_at = $4 WHERE due_at IS NULL AND id =
                       (SELECT id FROM outbox WHERE member_id = $1 AND channel = $2 AND recipient = $3
                        ORDER BY place LIMIT 1)";
        self.run(sql, &[&row.member_id, &row.channel, &row.recipient, &now]).await
    }
}
