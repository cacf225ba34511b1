//! The items of each member's inbox.

use rowhouse_contract::ids::{ApprovalId, ConversationId, ItemId, MemberId, RoomId, TeamId, WorkflowRunId};

use crate::approvals::approval_is_seen;
use crate::members::select_members;
use crate::values::{Number, Param, record};
use crate::{MemberRow, Reader, Result, Writer};

record! {
    pub struct ItemRow {
        id: ItemId,
        member_id: MemberId,
        team_id: TeamId,
        team: String,
        kind: String,
        /// One line of plain text.
        title: String,
        body: String,
        /// The body is only the start of what was posted, and ends by saying so.
        is_cut: bool,
        /// The name of the agent whose words the title or the body holds.
        agent: Option<String>,
        conversation_id: Option<ConversationId>,
        approval_id: Option<ApprovalId>,
        /// The run whose question, result or failure it is.
        workflow_run_id: Option<WorkflowRunId>,
        subject: Option<String>,
        /// `ROOM` or `ROOM/THREAD`, if its subject is a chat.
        place: Option<String>,
        /// Names with spaces between them. `None` for wherever the member can be reached.
        channels: Option<String>,
        state: String,
        unread: bool,
        /// When one that waits opens, and when an open approval expires.
        due_at: Option<i64>,
        /// Until when an unattended run waits for this approval.
        awaited_until: Option<i64>,
        created_at: i64,
        /// When it came into its state.
        changed_at: i64,
    }
}

record! {
    pub struct InboxCountsRow {
        unread: u32,
        open: u32,
        waiting: u32,
    }
}

macro_rules! item_columns {
    () => {
        "i.*, t.name AS team, COALESCE((SELECT slug FROM rooms WHERE chat_id = i.subject),
             (SELECT r.slug || '/' || th.name FROM threads th JOIN rooms r ON r.id = th.room_id
              WHERE th.chat_id = i.subject)) AS place"
    };
}

macro_rules! select_items {
    ($rest:literal) => {
        concat!("SELECT ", item_columns!(), " FROM inbox_items i JOIN teams t ON t.id = i.team_id ", $rest)
    };
}

/// The items that the member `$1` may see now: those of the teams that they are in, and another member's request
/// only while it is theirs to decide.
macro_rules! select_seen {
    ($rest:literal) => {
        select_seen!(item_columns!(), $rest)
    };
    ($columns:expr, $rest:literal) => {
        concat!(
            "SELECT ",
            $columns,
            " FROM inbox_items i JOIN teams t ON t.id = i.team_id
              JOIN memberships ms ON ms.member_id = i.member_id AND ms.team_id = i.team_id
              WHERE i.member_id = $1 AND (i.approval_id IS NULL OR EXISTS (
                  SELECT 1 FROM approvals x JOIN boxes b ON b.id = x.box_id WHERE x.id = i.approval_id AND ",
            approval_is_seen!(),
            ")) ",
            $rest
        )
    };
}

impl Reader {
    pub async fn inbox_item(&mut self, member: &MemberId, id: &ItemId) -> Result<Option<ItemRow>> {
        self.first(select_seen!("AND i.id = $2"), &[member, id]).await
    }

    /// Those that are open, or else those that are handled. Newest first, from before a time and an id.
    pub async fn inbox_items(
        &mut self,
        member: &MemberId,
        open: bool,
        before: (i64, &str),
        limit: usize,
    ) -> Result<Vec<ItemRow>> {
        let sql = select_seen!(
            "AND i.state <> 'waiting' AND (i.state = 'open') = ($2 = 1) AND (i.changed_at, i.id) < ($3, $4)
             ORDER BY i.changed_at DESC, i.id DESC LIMIT $5"
        );
        self.all(sql, &[member, &open, &before.0, &before.1, &limit]).await
    }

    /// The soonest first.
    pub async fn waiting_items(&mut self, member: &MemberId) -> Result<Vec<ItemRow>> {
        self.all(select_seen!("AND i.state = 'waiting' ORDER BY i.due_at, i.id"), &[member]).await
    }

    /// In any state, by id.
    pub async fn own_items(&mut self, member: &MemberId, after: &str, limit: usize) -> Result<Vec<ItemRow>> {
        self.all(select_seen!("AND i.id > $2 ORDER BY i.id LIMIT $3"), &[member, &after, &limit]).await
    }

    pub async fn inbox_counts(&mut self, member: &MemberId) -> Result<InboxCountsRow> {
        let sql = select_seen!(
            r#"COUNT(CASE WHEN i.unread = 1 THEN 1 END) AS unread,
               COUNT(CASE WHEN i.state = 'open' THEN 1 END) AS "open",
               COUNT(CASE WHEN i.state = 'waiting' THEN 1 END) AS waiting"#,
            "AND i.state IN ('open', 'waiting')"
        );
        Ok(self.first(sql, &[member]).await?.unwrap_or(InboxCountsRow { unread: 0, open: 0, waiting: 0 }))
    }

    pub async fn count_reminders_by_agents(&mut self, member: &MemberId, since: i64) -> Result<u64> {
        let sql = "SELECT COUNT(*) AS number FROM inbox_items
                   WHERE member_id = $1 AND kind = 'reminder' AND agent IS NOT NULL AND created_at > $2";
        Ok(self.first::<Number>(sql, &[member, &since]).await?.map_or(0, |count| count.number))
    }

    pub async fn unhandled_items_about(&mut self, member: &MemberId, subject: &str) -> Result<Vec<ItemRow>> {
        let sql =
            select_items!("WHERE i.member_id = $1 AND i.state IN ('open', 'waiting') AND i.subject = $2");
        self.all(sql, &[member, &subject]).await
    }

    /// One for each member who was asked.
    pub async fn open_items_of_approval(&mut self, approval: &ApprovalId) -> Result<Vec<ItemRow>> {
        self.all(select_items!("WHERE i.approval_id = $1 AND i.state = 'open'"), &[approval]).await
    }

    /// Of all members, the earliest first.
    pub async fn due_items(&mut self, now: i64, limit: usize) -> Result<Vec<ItemRow>> {
        self.all(select_items!("WHERE i.due_at <= $1 ORDER BY i.due_at, i.id LIMIT $2"), &[&now, &limit])
            .await
    }

    pub async fn next_item_due(&mut self) -> Result<Option<i64>> {
        let sql = "SELECT due_at AS number FROM inbox_items WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1";
        Ok(self.first::<Number>(sql, &[]).await?.map(|due| due.number.cast_signed()))
    }

    /// With the owners, by name.
    pub async fn admins_of(&mut self, team: &TeamId, limit: usize) -> Result<Vec<MemberRow>> {
        let sql = select_members!(then "WHERE ms.team_id = $1 AND ms.role = 'admin' ORDER BY ms.member_name LIMIT $2");
        self.all(sql, &[team, &limit]).await
    }

    /// The members of an isolated room who are more than viewers, by name.
    pub async fn workers_in(&mut self, room: &RoomId, limit: usize) -> Result<Vec<MemberRow>> {
        let sql = select_members!(
            then "JOIN room_members rm ON rm.membership_id = ms.id
                  WHERE rm.room_id = $1 AND ms.role <> 'viewer' ORDER BY ms.member_name LIMIT $2"
        );
        self.all(sql, &[room, &limit]).await
    }
}

impl Writer {
    pub async fn add_item(&mut self, item: &ItemRow) -> Result<()> {
        let sql = "INSERT INTO inbox_items (id, member_id, team_id, kind, title, body, is_cut, agent, conversation_id,
                       approval_id, subject, channels, state, unread, due_at, awaited_until, created_at, changed_at,
                       workflow_run_id)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)";
        let ItemRow { id, member_id, team_id, kind, title, body, is_cut, agent, conversation_id, .. } = item;
        let ItemRow { approval_id, subject, channels, state, unread, due_at, awaited_until, .. } = item;
        #[rustfmt::skip]
        let values: [&dyn Param; 19] = [
            id, member_id, team_id, kind, title, body, is_cut, agent, conversation_id,
            approval_id, subject, channels, state, unread, due_at, awaited_until, &item.created_at, &item.changed_at,
            &item.workflow_run_id,
        ];
        self.run(sql, &values).await
    }

    /// What it says never changes.
    pub async fn set_item_state(&mut self, item: &ItemRow) -> Result<()> {
        let ItemRow { id, state, unread, due_at, changed_at, .. } = item;
        let sql =
            "UPDATE inbox_items SET state = $2, unread = $3, due_at = $4, changed_at = $5 WHERE id = $1";
        self.run(sql, &[id, state, unread, due_at, changed_at]).await
    }

    pub async fn mark_item_read(&mut self, member: &MemberId, id: &ItemId) -> Result<()> {
        self.run("UPDATE inbox_items SET unread = 0 WHERE member_id = $1 AND id = $2", &[member, id]).await
    }

    /// Keeps so many of the member's items, open ones before handled ones and newer before older. Beyond those it
    /// spares what has yet to fall due, and what `count_reminders_by_agents` counts from `spared_since`.
    pub async fn trim_inbox(&mut self, member: &MemberId, keep: usize, spared_since: i64) -> Result<()> {
        let sql = "DELETE FROM inbox_items WHERE member_id = $1 AND due_at IS NULL
                       AND NOT (kind = 'reminder' AND agent IS NOT NULL AND created_at > $3)
                       AND id NOT IN (SELECT id FROM inbox_items WHERE member_id = $1 AND due_at IS NULL
                           ORDER BY state = 'open' DESC, changed_at DESC, id LIMIT $2)";
        self.run(sql, &[member, &keep, &spared_since]).await
    }

    pub async fn remove_items_handled_before(&mut self, changed_at: i64) -> Result<()> {
        let sql = "DELETE FROM inbox_items WHERE state NOT IN ('waiting', 'open') AND changed_at < $1";
        self.run(sql, &[&changed_at]).await
    }
}
