//! The append-only log of each conversation. What a body means is for the caller to know.

use std::ops::RangeInclusive;

use rowhouse_contract::ids::{ConversationId, TurnId};

use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct EventRow {
        seq: u64,
        turn_id: TurnId,
        at: i64,
        body: String,
    }
}

record! {
    pub struct TurnSize {
        first_seq: u64,
        bytes: usize,
    }
}

record! {
    struct EventSize {
        seq: u64,
        size: usize,
    }
}

impl Reader {
    pub async fn events(
        &mut self,
        conversation: &ConversationId,
        seqs: RangeInclusive<u64>,
    ) -> Result<Vec<EventRow>> {
        let sql = "SELECT seq, turn_id, at, body FROM events
                   WHERE conversation_id = $1 AND seq BETWEEN $2 AND $3 ORDER BY seq";
        self.all(sql, &[conversation, seqs.start(), seqs.end()]).await
    }

    /// Newest first.
    pub async fn last_events_of_kind(
        &mut self,
        conversation: &ConversationId,
        kind: &str,
        limit: usize,
    ) -> Result<Vec<EventRow>> {
        let sql = "SELECT seq, turn_id, at, body FROM events
                   WHERE conversation_id = $1 AND kind = $2 ORDER BY seq DESC LIMIT $3";
        self.all(sql, &[conversation, &kind, &limit]).await
    }

    /// The first events of the range: at most `limit`, and none after the one that reaches `max_bytes`.
    pub async fn first_events(
        &mut self,
        conversation: &ConversationId,
        seqs: RangeInclusive<u64>,
        limit: usize,
        max_bytes: usize,
    ) -> Result<Vec<EventRow>> {
        let sql = "SELECT seq, size FROM events
                   WHERE conversation_id = $1 AND seq BETWEEN $2 AND $3 ORDER BY seq LIMIT $4";
        let sizes: Vec<EventSize> = self.all(sql, &[conversation, seqs.start(), seqs.end(), &limit]).await?;
        self.events(conversation, *seqs.start()..=reach(sizes, max_bytes).unwrap_or_default()).await
    }

    /// The same from `last` backwards, newest first.
    pub async fn last_events(
        &mut self,
        conversation: &ConversationId,
        last: u64,
        limit: usize,
        max_bytes: usize,
    ) -> Result<Vec<EventRow>> {
        let sql = "SELECT seq, size FROM events WHERE conversation_id = $1 AND seq <= $2 ORDER BY seq DESC LIMIT $3";
        let sizes: Vec<EventSize> = self.all(sql, &[conversation, &last, &limit]).await?;
        let newest = sizes.first().map_or(0, |event| event.seq);
        let mut events = self.events(conversation, reach(sizes, max_bytes).unwrap_or(1)..=newest).await?;
        events.reverse();
        Ok(events)
    }

    /// The events from `from` on that a model is sent: what members, the agent and its tools said.
    pub async fn messages(&mut self, conversation: &ConversationId, from: u64) -> Result<Vec<EventRow>> {
        let sql = "SELECT seq, turn_id, at, body FROM events
                   WHERE conversation_id = $1 AND seq >= $2 AND kind IN ('user', 'assistant', 'tool_result')
                   ORDER BY seq";
        self.all(sql, &[conversation, &from]).await
    }

    /// Of those same events, newest first.
    pub async fn turn_sizes(
        &mut self,
        conversation: &ConversationId,
        from: u64,
        limit: usize,
    ) -> Result<Vec<TurnSize>> {
        let sql = "SELECT MIN(seq) AS first_seq, CAST(SUM(size) AS BIGINT) AS bytes FROM events
                   WHERE conversation_id = $1 AND seq >= $2 AND kind IN ('user', 'assistant', 'tool_result')
                   GROUP BY turn_id ORDER BY first_seq DESC LIMIT $3";
        self.all(sql, &[conversation, &from, &limit]).await
    }

    pub async fn last_seq_of_kind(
        &mut self,
        conversation: &ConversationId,
        kind: &str,
    ) -> Result<Option<u64>> {
        let sql = "SELECT seq AS number FROM events
                   WHERE conversation_id = $1 AND kind = $2 ORDER BY seq DESC LIMIT 1";
        Ok(self.first(sql, &[conversation, &kind]).await?.map(|Number { number }| number))
    }

    pub async fn count_events(
        &mut self,
        conversation: &ConversationId,
        turn: &TurnId,
        kind: &str,
    ) -> Result<u64> {
        let sql =
            "SELECT COUNT(*) AS number FROM events WHERE conversation_id = $1 AND turn_id = $2 AND kind = $3";
        Ok(self.first(sql, &[conversation, turn, &kind]).await?.map_or(0, |Number { number }| number))
    }

    /// When the newest user message of any turn but this one was stored.
    pub async fn last_written_before(
        &mut self,
        conversation: &ConversationId,
        turn: &TurnId,
    ) -> Result<Option<i64>> {
        let sql =
            "SELECT at AS number FROM events WHERE conversation_id = $1 AND turn_id <> $2 AND kind = 'user'
                   ORDER BY seq DESC LIMIT 1";
        Ok(self.first(sql, &[conversation, turn]).await?.map(|Number { number }| number.cast_signed()))
    }
}

/// The `seq` of the event that reaches `max_bytes`, or else of the last.
fn reach(sizes: Vec<EventSize>, max_bytes: usize) -> Option<u64> {
    let mut bytes = 0;
    let within = sizes.into_iter().take_while(|event| {
        bytes += event.size;
        bytes - event.size < max_bytes
    });
    within.last().map(|event| event.seq)
}

impl Writer {
    /// Returns the event's `seq`, or `None` if the conversation is gone.
    pub async fn append_event(
        &mut self,
        conversation: &ConversationId,
        turn: &TurnId,
        at: i64,
        kind: &str,
        body: &str,
    ) -> Result<Option<u64>> {
        let next = "UPDATE conversations SET last_seq = last_seq + 1, updated_at = $2 WHERE id = $1
                    RETURNING last_seq AS number";
        let Some(Number { number: seq }) = self.return_one_row(next, &[conversation, &at]).await? else {
            return Ok(None);
        };
        let sql = "INSERT INTO events (conversation_id, seq, turn_id, at, kind, size, body)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)";
        self.run_on_one_row(sql, &[conversation, &seq, turn, &at, &kind, &body.len(), &body]).await?;
        Ok(Some(seq))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_ends_with_the_event_that_fills_it_and_so_is_never_empty() {
        let sizes = || [9, 8, 7].map(|seq| EventSize { seq, size: 10 }).into();
        assert_eq!([1, 10, 11, 99].map(|max_bytes| reach(sizes(), max_bytes)), [9, 9, 8, 7].map(Some));
        assert_eq!(reach(Vec::new(), 10), None);
    }
}
