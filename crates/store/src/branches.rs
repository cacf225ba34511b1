//! Copying the start of a conversation.

use rowhouse_contract::ids::ConversationId;

use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

record! {
    struct Heir {
        id: ConversationId,
    }
}

impl Reader {
    pub async fn bytes_of_events_before(&mut self, conversation: &ConversationId, seq: u64) -> Result<u64> {
        let sql = "SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) AS number FROM events
                   WHERE conversation_id = $1 AND seq < $2";
        Ok(self.first(sql, &[conversation, &seq]).await?.map_or(0, |Number { number }| number))
    }
}

impl Writer {
    /// Makes `branch` a copy of `original` up to the event `seq`, which is left out. Events refer to each other
    /// by their numbers, so those are kept. Of the search entries only the title's, part 0, is copied: a message
    /// has one entry however many copies it has, or a few retries would crowd all else out of a search.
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
                   SELECT (SELECT MAX(number) FROM search_entries) + 1, owner, kind, $2, part, tag, terms, length, $2
                   FROM search_entries WHERE conversation_id = $1 AND id = $1 AND part = 0";
        self.run(sql, &[original, branch]).await
    }

    /// Before a conversation is removed, gives each of its messages' entries to the oldest branch with a copy.
    pub(crate) async fn bequeath_search_entries(&mut self, id: &ConversationId) -> Result<()> {
        // Not by `branched_from`, which is lost with an original. All that share an event share their first.
        let sql = "SELECT b.id FROM conversations c
                   JOIN conversations b ON b.agent_id = c.agent_id AND b.member_id = c.member_id
                   WHERE c.id = $1 AND b.id <> $1 AND b.branched_at > 1
                     AND (SELECT turn_id FROM events WHERE conversation_id = b.id AND seq = 1)
                       = (SELECT turn_id FROM events WHERE conversation_id = $1 AND seq = 1)
                   ORDER BY b.created_at, b.id";
        let heirs: Vec<Heir> = self.all(sql, &[id]).await?;
        // A branch that ends a copied turn adds events to it, but no message.
        let sql = "UPDATE search_entries SET id = $2, conversation_id = $2
                   WHERE conversation_id = $1 AND id = $1 AND part IN (
                       SELECT own.seq FROM events own
                       JOIN events copied ON copied.conversation_id = $2 AND copied.seq = own.seq
                       WHERE own.conversation_id = $1 AND copied.turn_id = own.turn_id AND copied.kind = own.kind)";
        for heir in heirs {
            self.run(sql, &[id, &heir.id]).await?;
        }
        Ok(())
    }
}
