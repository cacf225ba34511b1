//! An agent as a generation and a file have it.

use rowhouse_contract::ids::{ModelId, TeamId};
use rowhouse_store::{AgentRow, MemberRow, Writer};
use rowhouse_workshop::DEFAULT_MODEL;
use serde::{Deserialize, Serialize};

use super::{ADD, AgentSettings, CHANGE, save, tools, with_defaults};
use crate::access::Role;
use crate::boxes::IdleMode;
use crate::generations::is_default;
use crate::harnesses::{self, HarnessName};
use crate::{Error, Result};

/// What a file leaves out is as in a new agent.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AgentSpec {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "is_default")]
    description: String,
    /// The least role that may use it. `put` leaves this to the caller, who knows whether it is theirs to change.
    pub(crate) least_role: Role,
    pub(crate) model: Option<String>,
    /// Without it, `harness_command` tells.
    #[serde(default)]
    harness: Option<HarnessName>,
    #[serde(skip_serializing_if = "is_default")]
    harness_command: Vec<String>,
    image: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    root: bool,
    tools: Vec<String>,
    step_limit: u32,
    max_output_tokens: Option<u32>,
    memory_mib: u32,
    cpus: f64,
    max_processes: u32,
    #[serde(default)]
    idle_seconds: Option<u32>,
    /// The API has a null `idle_seconds` for this, and TOML has no null.
    #[serde(skip_serializing_if = "is_default")]
    always_on: bool,
    idle_mode: IdleMode,
    hibernate_seconds: u32,
    persona: String,
}

impl Default for AgentSpec {
    fn default() -> Self {
        Self::of(&with_defaults(TeamId::random(), String::new()), Role::Member, None)
    }
}

impl AgentSpec {
    pub(crate) fn of(row: &AgentRow, least_role: Role, model: Option<String>) -> Self {
        Self {
            name: row.name.clone(),
            description: row.description.clone(),
            least_role,
            model,
            harness: Some(HarnessName::of(row)),
            harness_command: harnesses::command(row),
            image: row.image.clone(),
            root: row.root,
            tools: tools(row),
            step_limit: row.step_limit,
            max_output_tokens: row.max_output_tokens,
            memory_mib: row.memory_mib,
            cpus: f64::from(row.cpu_millis) / 1000.0,
            max_processes: row.max_processes,
            idle_seconds: row.idle_seconds,
            always_on: row.idle_seconds.is_none(),
            idle_mode: IdleMode::of(&row.idle_mode),
            hibernate_seconds: row.hibernate_seconds,
            persona: row.persona.clone(),
        }
    }

    /// A new agent with that persona, and the model of the agent in whose place it is tried.
    pub(crate) fn with_persona(persona: String) -> Self {
        Self { persona, model: Some(DEFAULT_MODEL.to_owned()), ..Self::default() }
    }

    /// `agent` with all that this says of a turn. What it says of the machine takes an admin, and is left out.
    pub(crate) fn tried_as(&self, mut agent: AgentRow) -> Result<AgentRow> {
        let harness = self.harness.or(self.harness_command.is_empty().then_some(HarnessName::Rowhouse));
        harnesses::change(&mut agent, harness, Some(self.harness_command.clone()))?;
        let settings = AgentSettings {
            persona: Some(self.persona.clone()),
            tools: Some(self.tools.clone()),
            step_limit: Some(self.step_limit),
            max_output_tokens: Some(self.max_output_tokens),
            ..AgentSettings::default()
        };
        settings.apply(&mut agent).map(|_| agent)
    }

    /// Makes `agent` this, or adds it. Without `model`, that stays as it is.
    pub(crate) async fn put(
        &self,
        writer: &mut Writer,
        me: &MemberRow,
        agent: Option<AgentRow>,
        model: Option<Option<ModelId>>,
    ) -> Result<AgentRow> {
        let spec = self.clone();
        let new = with_defaults(me.team_id.clone(), String::new());
        if spec.always_on && spec.idle_seconds.is_some() {
            return Err(Error::invalid("always_on", "must not be given together with `idle_seconds`"));
        }
        let settings = AgentSettings {
            name: Some(spec.name),
            description: Some(spec.description),
            persona: Some(spec.persona),
            model: model.map(|model| model.map(|id| id.to_string())),
            tools: Some(spec.tools),
            step_limit: Some(spec.step_limit),
            max_output_tokens: Some(spec.max_output_tokens),
            memory_mib: Some(spec.memory_mib),
            cpus: Some(spec.cpus),
            max_processes: Some(spec.max_processes),
            idle_seconds: Some(spec.idle_seconds.or(new.idle_seconds).filter(|_| !spec.always_on)),
            idle_mode: Some(spec.idle_mode),
            hibernate_seconds: Some(spec.hibernate_seconds),
            harness: spec.harness.or(spec.harness_command.is_empty().then_some(HarnessName::Rowhouse)),
            harness_command: Some(spec.harness_command),
            image: Some(spec.image),
            root: Some(spec.root),
        };
        let action = if agent.is_some() { CHANGE } else { ADD };
        save(writer, me, action, agent.unwrap_or(new), settings).await
    }
}
