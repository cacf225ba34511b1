//! How far each person has read.

use rowhouse_contract::ids::ChatId;

use crate::values::record;
use crate::{MemberRow, Reader, Result, Writer};

record! {
    pub struct UnreadRow {
        room: String,
        thread: Option<String>,
        unread: u32,
    }
}

impl Reader {
    /// The chats that the member sees, outside the archive, in which others have said something that they have not
    /// read. Of each, only the last `window` messages are looked at.
    pub async fn unread_chats(&mut self, member: &MemberRow, window: u64) -> Result<Vec<UnreadRow>> {
        let sql = "SELECT r.slug AS room, t.name AS thread, COUNT(*) AS unread
                   FROM chats c LEFT JOIN threads t ON t.chat_id = c.id
                   LEFT JOIN rooms own ON own.chat_id = c.id JOIN rooms r ON r.id = COALESCE(own.id, t.room_id)
                   LEFT JOIN chat_readers x ON x.chat_id = c.id AND x.membership_id = $2
                   JOIN chat_messages m ON m.chat_id = c.id AND m.seq > CASE
                       WHEN x.read_through > c.last_seq - $4 THEN x.read_through ELSE c.last_seq - $4 END
                   WHERE c.team_id = $1 AND r.archived = 0 AND m.kind <> 'notice' AND m.author_id <> $3
                     AND (r.isolated = 0 OR r.id IN (SELECT room_id FROM room_members WHERE membership_id = $2))
                   GROUP BY r.slug, t.name";
        self.all(sql, &[&member.team_id, &member.membership_id, &member.id, &window]).await
    }
}

impl Writer {
    /// The mark never goes back.
    pub async fn mark_chat_read(&mut self, chat: &ChatId, member: &MemberRow, through: u64) -> Result<()> {
        let sql = "INSERT INTO chat_readers (chat_id, membership_id, read_through) VALUES ($1, $2, $3)
                   ON CONFLICT (chat_id, membership_id) DO UPDATE SET read_through = $3
                       WHERE chat_readers.read_through < $3";
        self.run(sql, &[chat, &member.membership_id, &through]).await
    }
}
