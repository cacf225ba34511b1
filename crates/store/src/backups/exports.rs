//! What is one member's own, in all of their teams.

use rowhouse_contract::ids::{BundleId, ConversationId, MemberId, MemoryId};

use crate::values::record;
use crate::{ProjectRow, Reader, Result};

record! {
    pub struct ExportedMemory {
        id: MemoryId,
        scope: String,
        project: Option<String>,
        title: String,
        body: String,
        subject: Option<String>,
        relation: Option<String>,
        object: Option<String>,
        created_at: i64,
        updated_at: i64,
    }
}

record! {
    pub struct ExportedBundle {
        id: BundleId,
        kind: String,
        name: String,
        draft: bool,
        owner: String,
        hash: String,
    }
}

record! {
    struct Id {
        id: ConversationId,
    }
}

record! {
    struct Text {
        text: String,
    }
}

impl Reader {
    /// By id.
    pub async fn own_conversation_ids(
        &mut self,
        member: &MemberId,
        after: &str,
        limit: usize,
    ) -> Result<Vec<ConversationId>> {
        let sql = "SELECT id FROM conversations WHERE member_id = $1 AND id > $2 ORDER BY id LIMIT $3";
        Ok(self.all(sql, &[member, &after, &limit]).await?.into_iter().map(|Id { id }| id).collect())
    }

    /// By id. With those that the member has shared with a team that they are still in.
    pub async fn own_memories(
        &mut self,
        member: &MemberId,
        after: &str,
        limit: usize,
    ) -> Result<Vec<ExportedMemory>> {
        let sql = "SELECT m.*, p.name AS project FROM memories m LEFT JOIN projects p ON p.id = m.project_id
                   WHERE (m.member_id = $1 OR (m.member_id IS NULL AND m.author_id = $1
                          AND m.team_id IN (SELECT team_id FROM memberships WHERE member_id = $1)))
                     AND m.id > $2 ORDER BY m.id LIMIT $3";
        self.all(sql, &[member, &after, &limit]).await
    }

    pub async fn own_projects(&mut self, member: &MemberId) -> Result<Vec<ProjectRow>> {
        let sql = "SELECT p.*, a.name AS agent FROM projects p JOIN agents a ON a.id = p.agent_id
                   WHERE p.member_id = $1 ORDER BY p.created_at";
        self.all(sql, &[member]).await
    }

    pub async fn own_instructions(&mut self, member: &MemberId) -> Result<Option<String>> {
        let sql = "SELECT body AS text FROM scope_instructions WHERE scope_id = $1";
        Ok(self.first(sql, &[member]).await?.map(|Text { text }| text))
    }

    pub async fn own_bundles(&mut self, member: &MemberId) -> Result<Vec<ExportedBundle>> {
        self.all("SELECT * FROM bundles WHERE scope_id = $1 ORDER BY id", &[member]).await
    }
}
