//! Projects, and which conversations are in them.

use rowhouse_contract::ids::{AgentId, ConversationId, MemberId, ProjectId, TeamId};

use crate::values::{Number, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct ProjectRow {
        id: ProjectId,
        team_id: TeamId,
        member_id: MemberId,
        agent_id: AgentId,
        agent: String,
        name: String,
        name_key: String,
        folder: String,
        instructions: String,
        created_at: i64,
    }
}

macro_rules! select_projects {
    ($rest:literal) => {
        concat!("SELECT p.*, a.name AS agent FROM projects p JOIN agents a ON a.id = p.agent_id ", $rest)
    };
}

impl Reader {
    pub async fn projects(&mut self, team: &TeamId, member: &MemberId) -> Result<Vec<ProjectRow>> {
        self.all(select_projects!("WHERE p.team_id = $1 AND p.member_id = $2"), &[team, member]).await
    }

    /// By its id, or else by its `name_key`.
    pub async fn project(
        &mut self,
        team: &TeamId,
        member: &MemberId,
        id_or_key: &str,
    ) -> Result<Option<ProjectRow>> {
        let sql = select_projects!(
            "WHERE p.team_id = $1 AND p.member_id = $2 AND $3 IN (p.id, p.name_key) ORDER BY p.id = $3 DESC"
        );
        self.first(sql, &[team, member, &id_or_key]).await
    }

    pub async fn count_project_conversations(&mut self, id: &ProjectId) -> Result<u64> {
        let sql = "SELECT COUNT(*) AS number FROM conversations WHERE project_id = $1";
        Ok(self.first(sql, &[id]).await?.map_or(0, |Number { number }| number))
    }

    pub async fn count_project_memories(&mut self, id: &ProjectId) -> Result<u64> {
        let sql = "SELECT COUNT(*) AS number FROM memories WHERE project_id = $1";
        Ok(self.first(sql, &[id]).await?.map_or(0, |Number { number }| number))
    }
}

impl Writer {
    /// Adds it, or changes its name, folder and instructions.
    pub async fn put_project(&mut self, project: &ProjectRow) -> Result<()> {
        let ProjectRow { id, team_id, member_id, agent_id, name, name_key, folder, instructions, .. } =
            project;
        let sql = "INSERT INTO projects
                       (id, team_id, member_id, agent_id, name, name_key, folder, instructions, created_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                   ON CONFLICT (id) DO UPDATE SET name = $5, name_key = $6, folder = $7, instructions = $8";
        let created_at = &project.created_at;
        self.run(sql, &[id, team_id, member_id, agent_id, name, name_key, folder, instructions, created_at])
            .await
    }

    pub async fn set_project(&mut self, id: &ConversationId, project: Option<&ProjectId>) -> Result<()> {
        self.run("UPDATE conversations SET project_id = $2 WHERE id = $1", &[id, &project.cloned()]).await
    }

    /// Its memories go with it, and its conversations stay.
    pub async fn remove_project(&mut self, id: &ProjectId) -> Result<()> {
        self.run("UPDATE conversations SET project_id = NULL WHERE project_id = $1", &[id]).await?;
        self.run("DELETE FROM projects WHERE id = $1", &[id]).await
    }
}
