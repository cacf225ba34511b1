//! The definitions of agents.

use rowhouse_contract::ids::{AgentId, ModelId, TeamId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct AgentRow {
        id: AgentId,
        team_id: TeamId,
        name: String,
        description: String,
        persona: String,
        model_id: Option<ModelId>,
        /// Names with spaces between them.
        tools: String,
        step_limit: u32,
        max_output_tokens: Option<u32>,
        memory_mib: u32,
        cpu_millis: u32,
        max_processes: u32,
        idle_seconds: Option<u32>,
        idle_mode: String,
        hibernate_seconds: u32,
        harness: String,
        /// A JSON list of words.
        harness_command: String,
        harness_changed_at: Option<i64>,
        /// An image's name. `None` for the default.
        image: Option<String>,
        root: bool,
        image_changed_at: Option<i64>,
        created_at: i64,
        updated_at: i64,
    }
}

impl Reader {
    /// Oldest first.
    pub async fn agents(&mut self, team: &TeamId) -> Result<Vec<AgentRow>> {
        self.all("SELECT * FROM agents WHERE team_id = $1 ORDER BY created_at, id", &[team]).await
    }

    pub async fn agent(&mut self, team: &TeamId, name_or_id: &str) -> Result<Option<AgentRow>> {
        self.first("SELECT * FROM agents WHERE team_id = $1 AND (name = $2 OR id = $2)", &[team, &name_or_id])
            .await
    }

    pub async fn agent_with_model(&mut self, model: &ModelId) -> Result<Option<AgentRow>> {
        self.first("SELECT * FROM agents WHERE model_id = $1 LIMIT 1", &[model]).await
    }
}

impl Writer {
    /// Adds the agent, or replaces its definition.
    pub async fn put_agent(&mut self, agent: &AgentRow) -> Result<()> {
        let sql = "INSERT INTO agents (id, team_id, created_at, name, description, persona, model_id, tools,
                       step_limit, max_output_tokens, memory_mib, cpu_millis, max_processes, idle_seconds, updated_at,
                       harness, harness_command, harness_changed_at, idle_mode, hibernate_seconds, image, root,
                       image_changed_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18,
                       $19, $20, $21, $22, $23)
                   ON CONFLICT (id) DO UPDATE SET name = $4, description = $5, persona = $6, model_id = $7,
                       tools = $8, step_limit = $9, max_output_tokens = $10, memory_mib = $11, cpu_millis = $12,
                       max_processes = $13, idle_seconds = $14, updated_at = $15, harness = $16,
                       harness_command = $17, harness_changed_at = $18, idle_mode = $19, hibernate_seconds = $20,
                       image = $21, root = $22, image_changed_at = $23";
        self.run(
            sql,
            &[
                &agent.id,
                &agent.team_id,
                &agent.created_at,
                &agent.name,
                &agent.description,
                &agent.persona,
                &agent.model_id,
                &agent.tools,
                &agent.step_limit,
                &agent.max_output_tokens,
                &agent.memory_mib,
                &agent.cpu_millis,
                &agent.max_processes,
                &agent.idle_seconds,
                &agent.updated_at,
                &agent.harness,
                &agent.harness_command,
                &agent.harness_changed_at,
                &agent.idle_mode,
                &agent.hibernate_seconds,
                &agent.image,
                &agent.root,
                &agent.image_changed_at,
            ],
        )
        .await
    }

    /// Its conversations go with it. Its boxes must have been discarded.
    pub async fn remove_agent(&mut self, id: &AgentId) -> Result<()> {
        self.run("DELETE FROM agents WHERE id = $1", &[id]).await
    }
}
