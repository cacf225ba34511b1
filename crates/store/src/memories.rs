//! Notes and facts, and the names that tie them together.

use rowhouse_contract::ids::{ConversationId, MemberId, MemoryId, ProjectId, RoomId, TeamId};

use crate::orgs::Id;
use crate::values::{Number, Param, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct MemoryRow {
        id: MemoryId,
        space: String,
        scope: String,
        team_id: TeamId,
        member_id: Option<MemberId>,
        project_id: Option<ProjectId>,
        project: Option<String>,
        room_id: Option<RoomId>,
        name_key: String,
        title: String,
        body: String,
        subject: Option<String>,
        relation: Option<String>,
        object: Option<String>,
        author_id: Option<MemberId>,
        author: Option<String>,
        agent: Option<String>,
        /// The conversation that it came from, if that is the reading member's own.
        source_id: Option<ConversationId>,
        source_title: Option<String>,
        revision: u64,
        created_at: i64,
        updated_at: i64,
    }
}

/// Which memories a query may find: a member's own and the team's shared ones, and a room's only if it is named.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub team: &'a TeamId,
    /// Without one, nobody's own.
    pub member: Option<&'a MemberId>,
    /// Narrows it to these spaces. One may be named twice.
    pub spaces: Option<[&'a str; 3]>,
}

/// Takes a [`Sight`] as `$1` to `$5`.
macro_rules! select_memories {
    ($rest:literal) => {
        concat!(
            "SELECT m.*, p.name AS project, a.name AS author, c.id AS source_id, c.title AS source_title
             FROM memories m
             LEFT JOIN projects p ON p.id = m.project_id
             LEFT JOIN members a ON a.id = m.author_id
             LEFT JOIN conversations c ON c.id = m.conversation_id AND c.member_id = $2
             WHERE m.team_id = $1 AND (m.member_id = $2 OR m.member_id IS NULL)
                 AND (($3 = '' AND m.room_id IS NULL) OR m.space IN ($3, $4, $5)) AND ",
            $rest
        )
    };
}

impl Reader {
    pub async fn memory(&mut self, sight: Sight<'_>, id: &str) -> Result<Option<MemoryRow>> {
        Ok(self.in_sight(select_memories!("m.id = $6"), sight, &[&id]).await?.pop())
    }

    pub async fn memory_by_key(
        &mut self,
        sight: Sight<'_>,
        space: &str,
        key: &str,
    ) -> Result<Option<MemoryRow>> {
        let sql = select_memories!("m.space = $6 AND m.name_key = $7");
        Ok(self.in_sight(sql, sight, &[&space, &key]).await?.pop())
    }

    /// The latest change first, from before the given `updated_at` and id.
    pub async fn memories(
        &mut self,
        sight: Sight<'_>,
        before: (i64, &str),
        limit: usize,
    ) -> Result<Vec<MemoryRow>> {
        let sql = select_memories!(
            "(m.updated_at, m.id) < ($6, $7) ORDER BY m.updated_at DESC, m.id DESC LIMIT $8"
        );
        self.in_sight(sql, sight, &[&before.0, &before.1, &limit]).await
    }

    /// The member's own and their projects', the latest change first.
    pub async fn own_notes(&mut self, sight: Sight<'_>, limit: usize) -> Result<Vec<MemoryRow>> {
        let sql = select_memories!(
            "m.member_id = $2 AND m.subject IS NULL ORDER BY m.updated_at DESC, m.id LIMIT $6"
        );
        self.in_sight(sql, sight, &[&limit]).await
    }

    /// Those of the member's own whose title another of their notes or facts mentions.
    pub async fn linked_notes(&mut self, team: &TeamId, member: &MemberId) -> Result<Vec<MemoryId>> {
        let sql = "SELECT m.id FROM memories m WHERE m.member_id = $1 AND m.team_id = $2 AND EXISTS
                     (SELECT 1 FROM memory_names n JOIN memories other ON other.id = n.memory_id
                      WHERE n.name_key = m.name_key AND other.id <> m.id AND other.member_id = $1)";
        Ok(self.all::<Id<MemoryId>>(sql, &[member, team]).await?.into_iter().map(|note| note.id).collect())
    }

    /// The notes that have this name, and then the notes and facts that mention it, the latest first.
    pub async fn memories_about(
        &mut self,
        sight: Sight<'_>,
        key: &str,
        limit: usize,
    ) -> Result<Vec<MemoryRow>> {
        let sql = select_memories!(
            "m.id IN (SELECT memory_id FROM memory_names WHERE name_key = $6)
             ORDER BY m.name_key = $6 DESC, m.updated_at DESC, m.id DESC LIMIT $7"
        );
        self.in_sight(sql, sight, &[&key, &limit]).await
    }

    /// A member's own, with those of their projects; without `member`, the team's.
    pub async fn count_memories(&mut self, team: &TeamId, member: Option<&MemberId>) -> Result<u64> {
        let row = match member {
            Some(member) => {
                let sql = "SELECT COUNT(*) AS number FROM memories WHERE team_id = $1 AND member_id = $2";
                self.first(sql, &[team, member]).await?
            }
            None => {
                let sql = "SELECT COUNT(*) AS number FROM memories
                           WHERE team_id = $1 AND member_id IS NULL AND room_id IS NULL";
                self.first(sql, &[team]).await?
            }
        };
        Ok(row.map_or(0, |Number { number }| number))
    }

    pub async fn count_memories_of_room(&mut self, room: &RoomId) -> Result<u64> {
        let sql = "SELECT COUNT(*) AS number FROM memories WHERE room_id = $1";
        Ok(self.first(sql, &[room]).await?.map_or(0, |Number { number }| number))
    }

    /// `None` too for one that is in no room's memory.
    pub async fn room_of_memory(&mut self, id: &str) -> Result<Option<RoomId>> {
        let sql = "SELECT room_id AS id FROM memories WHERE id = $1 AND room_id IS NOT NULL";
        Ok(self.first::<Id<RoomId>>(sql, &[&id]).await?.map(|room| room.id))
    }

    async fn in_sight(
        &mut self,
        sql: &'static str,
        sight: Sight<'_>,
        rest: &[&dyn Param],
    ) -> Result<Vec<MemoryRow>> {
        let [first, second, third] = sight.spaces.unwrap_or_default();
        let member = sight.member.cloned();
        let mut params: Vec<&dyn Param> = vec![sight.team, &member, &first, &second, &third];
        params.extend(rest);
        self.all(sql, &params).await
    }
}

impl Writer {
    /// Adds or replaces it. Without a `source_id`, it keeps the source that it has, which the writer may not see.
    pub async fn put_memory(&mut self, row: &MemoryRow, name_keys: &[String]) -> Result<()> {
        let sql = "INSERT INTO memories (id, space, scope, team_id, member_id, project_id, name_key, title, body,
                       subject, relation, object, author_id, agent, conversation_id, revision, created_at, updated_at,
                       room_id)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14,
                       (SELECT id FROM conversations WHERE id = $15), $16, $17, $18, $19)
                   ON CONFLICT (id) DO UPDATE SET space = $2, scope = $3, member_id = $5, project_id = $6,
                       name_key = $7, title = $8, body = $9, subject = $10, relation = $11, object = $12, agent = $14,
                       conversation_id = COALESCE(excluded.conversation_id, memories.conversation_id),
                       revision = $16, updated_at = $18";
        let params: [&dyn Param; 19] = [
            &row.id,
            &row.space,
            &row.scope,
            &row.team_id,
            &row.member_id,
            &row.project_id,
            &row.name_key,
            &row.title,
            &row.body,
            &row.subject,
            &row.relation,
            &row.object,
            &row.author_id,
            &row.agent,
            &row.source_id,
            &row.revision,
            &row.created_at,
            &row.updated_at,
            &row.room_id,
        ];
        self.run(sql, &params).await?;
        self.run("DELETE FROM memory_names WHERE memory_id = $1", &[&row.id]).await?;
        for key in name_keys {
            let sql = "INSERT INTO memory_names (name_key, memory_id) VALUES ($1, $2) ON CONFLICT DO NOTHING";
            self.run(sql, &[key, &row.id]).await?;
        }
        Ok(())
    }

    pub async fn remove_memory(&mut self, id: &MemoryId) -> Result<()> {
        self.run("DELETE FROM memories WHERE id = $1", &[id]).await
    }
}
