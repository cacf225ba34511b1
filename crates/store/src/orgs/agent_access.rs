//! The least role that may use each agent, where that is not `member`.

use rowhouse_contract::ids::{AgentId, TeamId};

use crate::values::record;
use crate::{AgentRow, Reader, Result, Writer};

record! {
    pub struct AgentAccessRow {
        agent_id: AgentId,
        least_role: String,
    }
}

impl Reader {
    pub async fn agent_access(&mut self, agent: &AgentId) -> Result<Option<AgentAccessRow>> {
        self.first("SELECT * FROM agent_access WHERE agent_id = $1", &[agent]).await
    }

    pub async fn agent_access_in(&mut self, team: &TeamId) -> Result<Vec<AgentAccessRow>> {
        self.all("SELECT * FROM agent_access WHERE team_id = $1", &[team]).await
    }
}

impl Writer {
    /// `None` opens the agent to every member.
    pub async fn set_agent_access(&mut self, agent: &AgentRow, least_role: Option<&str>) -> Result<()> {
        self.run("DELETE FROM agent_access WHERE agent_id = $1", &[&agent.id]).await?;
        let Some(least_role) = least_role else { return Ok(()) };
        let sql = "INSERT INTO agent_access (agent_id, team_id, least_role) VALUES ($1, $2, $3)";
        self.run(sql, &[&agent.id, &agent.team_id, &least_role]).await
    }
}
