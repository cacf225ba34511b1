//! Copying the start of a conversation.

use rowhouse_contract::ids::ConversationId;

use crate::values::Number;
use crate::{Reader, Result, Writer};

impl Reader {
    pub async fn bytes_of_events_before(&mut self, conversation: &ConversationId, seq: u64) -> Result<u64> {
        let sql = "SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) AS number FROM events
                   WHERE conversation_id = $1 AND seq < $2";
        Ok(self.first(sql, &[conversation, &seq]).await?.map_or(0, |Number { number }| number))
    }
}

impl Writer {
    /// Makes `branch` a copy of `original` up to the event `seq`, which is left out. Events refer to each other
    /// by their numbers, so those are kept. A search entry is copied if its part is one of them.
    pub async fn add_branch(
        &mut self,
        original: &ConversationId,
        seq: u64,
        branch: &ConversationId,
        now: i64,
    ) -> Result<()> {
        let sql = "INSERT INTO conversations
                       (id, team_id, member_id, agent_id, project_id, title, instructions, last_seq,
                        branched_from, branched_at, created_at, updated_at)
                   SELECT $3, team_id, member_id, agent_id, project_id, title, instructions, $2 - 1, id, $2, $4, $4
                   FROM conversations WHERE id = $1";
        self.run(sql, &[original, &seq, branch, &now]).await?;
        let sql = "INSERT INTO events (conversation_id, seq, turn_id, at, kind, size, body)
                   SELECT $3, seq, turn_id, at, kind, size, body FROM events WHERE conversation_id = $1 AND seq < $2";
        self.run(sql, &[original, &seq, branch]).await?;
        let sql =
            "INSERT INTO search_entries (number, owner, kind, id, part, tag, terms, length, conversation_id)
                   SELECT (SELECT MAX(number) FROM search_entries) + ROW_NUMBER() OVER (ORDER BY part),
                          owner, kind, $3, part, tag, terms, length, $3
                   FROM search_entries WHERE conversation_id = $1 AND id = $1 AND part < $2";
        self.run(sql, &[original, &seq, branch]).await
    }
}
