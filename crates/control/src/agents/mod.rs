//! Agents: what a team's boxes run, and within which limits.

mod settings;
mod spec;

use rowhouse_contract::CORE_TOOLS;
use rowhouse_contract::ids::{AgentId, ModelId, TeamId};
use rowhouse_store::{AgentRow, BoxRow, MemberRow, Reader, Writer};
use serde::Serialize;
use utoipa::ToSchema;

pub use self::settings::AgentSettings;
pub(crate) use self::settings::PERSONA_BYTES;
pub(crate) use self::spec::AgentSpec;
use crate::access::{Admin, Caller};
use crate::boxes::{HIBERNATE_SECONDS, IdleMode, idle_of};
use crate::edges::Change;
use crate::harnesses::{self, HarnessName};
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, fields, images, models};

const AGENTS_PER_TEAM: usize = 200;

const ADD: &str = "agent.add";
const CHANGE: &str = "agent.change";

const DEFAULT_PERSONA: &str = "You are a helpful assistant with your own Linux computer. \
    Use your tools to do what is asked, check the result, and answer briefly.";

#[derive(Serialize, ToSchema)]
pub struct Agent {
    id: String,
    pub name: String,
    description: String,
    /// The system prompt.
    persona: String,
    /// A model's id. Null for the org's default.
    #[schema(required)]
    model: Option<String>,
    tools: Vec<String>,
    /// The most model replies in one turn.
    step_limit: u32,
    #[schema(required)]
    max_output_tokens: Option<u32>,
    memory_mib: u32,
    cpus: f64,
    max_processes: u32,
    /// How long an unused box runs on. Null keeps it on.
    #[schema(required)]
    idle_seconds: Option<u32>,
    idle_mode: IdleMode,
    /// How long a box hibernates before it stops.
    hibernate_seconds: u32,
    harness: HarnessName,
    /// The program and arguments of a `custom` harness.
    harness_command: Vec<String>,
    /// Null if the harness is the one that the agent was made with.
    #[schema(required)]
    harness_changed_at: Option<Timestamp>,
    /// The name of the image that its boxes run on. Null for the default.
    #[schema(required)]
    image: Option<String>,
    /// A member is root in their box, and what they change outside the home lasts.
    root: bool,
    /// Null if `image` and `root` are as the agent was made.
    #[schema(required)]
    image_changed_at: Option<Timestamp>,
    pub created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<AgentRow> for Agent {
    fn from(row: AgentRow) -> Self {
        Self {
            id: row.id.to_string(),
            tools: tools(&row),
            harness: HarnessName::of(&row),
            harness_command: harnesses::command(&row),
            harness_changed_at: row.harness_changed_at.map(Timestamp),
            image: row.image,
            root: row.root,
            image_changed_at: row.image_changed_at.map(Timestamp),
            name: row.name,
            description: row.description,
            persona: row.persona,
            model: row.model_id.map(|id| id.to_string()),
            step_limit: row.step_limit,
            max_output_tokens: row.max_output_tokens,
            memory_mib: row.memory_mib,
            cpus: f64::from(row.cpu_millis) / 1000.0,
            max_processes: row.max_processes,
            idle_seconds: row.idle_seconds,
            idle_mode: IdleMode::of(&row.idle_mode),
            hibernate_seconds: row.hibernate_seconds,
            created_at: Timestamp(row.created_at),
            updated_at: Timestamp(row.updated_at),
        }
    }
}

impl Control {
    /// Oldest first, so the first is the default.
    pub async fn agents(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Agent>> {
        let agents = self.listed_agents(caller).await?;
        Ok(page.slice(agents, |agent| format!("{:015}.{}", agent.created_at, agent.id)).map(Agent::from))
    }

    pub async fn agent(&self, caller: &Caller, name: &str) -> Result<Agent> {
        Ok(self.team_agent(caller, Some(name)).await?.into())
    }

    pub async fn add_agent(&self, admin: &Admin, settings: AgentSettings) -> Result<Agent> {
        let name = fields::name(settings.name.as_deref().unwrap_or_default())?;
        let team = &admin.member().team_id;
        let mut writer = self.store.write().await?;
        let agent =
            save(&mut writer, admin.member(), ADD, with_defaults(team.clone(), name), settings).await?;
        self.check_image_change(&mut writer, None, &agent).await?;
        writer.commit().await?;
        Ok(agent.into())
    }

    pub async fn change_agent(&self, admin: &Admin, name: &str, settings: AgentSettings) -> Result<Agent> {
        let mut writer = self.store.write().await?;
        let agent = find(&mut writer, admin, name).await?;
        let idle_before = idle_of(&agent);
        let before = agent.clone();
        let agent = save(&mut writer, admin.member(), CHANGE, agent, settings).await?;
        self.check_image_change(&mut writer, Some(&before), &agent).await?;
        writer.commit().await?;
        self.grants_changed().await;
        if idle_of(&agent) != idle_before {
            self.idle_time_changed(&agent).await;
        }
        Ok(agent.into())
    }

    pub(crate) async fn idle_time_changed(&self, agent: &AgentRow) {
        // The change is stored either way, and each later hold carries it too.
        if let Err(error) = self.send_idle_time(agent).await {
            tracing::warn!(%error, "running boxes were not told their new idle time");
        }
    }

    /// Deletes every member's boxes and conversations with it.
    pub async fn remove_agent(&self, admin: &Admin, name: &str) -> Result<()> {
        let mut writer = self.store.write().await?;
        let agent = find(&mut writer, admin, name).await?;
        let boxes = remove(&mut writer, admin.member(), &agent).await?;
        writer.commit().await?;
        self.announce(Change::Removed(agent.id.to_string()));
        self.grants_changed().await;
        self.delete_homes(&boxes).await;
        Ok(())
    }
}

pub(crate) fn with_defaults(team_id: TeamId, name: String) -> AgentRow {
    AgentRow {
        id: AgentId::random(),
        team_id,
        name,
        description: String::new(),
        persona: DEFAULT_PERSONA.into(),
        model_id: None,
        tools: CORE_TOOLS.join(" "),
        step_limit: 50,
        max_output_tokens: None,
        memory_mib: 2048,
        cpu_millis: 2000,
        max_processes: 512,
        idle_seconds: Some(900),
        idle_mode: IdleMode::Hibernate.to_string(),
        hibernate_seconds: HIBERNATE_SECONDS,
        harness: HarnessName::Rowhouse.as_str().to_owned(),
        harness_command: "[]".to_owned(),
        harness_changed_at: None,
        image: None,
        root: false,
        image_changed_at: None,
        created_at: now(),
        updated_at: now(),
    }
}

pub(crate) fn tools(agent: &AgentRow) -> Vec<String> {
    agent.tools.split_whitespace().map(str::to_owned).collect()
}

async fn find(reader: &mut Reader, admin: &Admin, name: &str) -> Result<AgentRow> {
    reader.agent(&admin.member().team_id, &fields::folded(name)).await?.ok_or(Error::NotFound("agent"))
}

/// The brokers are to be told after the commit.
pub(crate) async fn set_model(
    writer: &mut Writer,
    admin: &Admin,
    agent: AgentRow,
    model: Option<ModelId>,
) -> Result<()> {
    let settings = AgentSettings { model: Some(model.map(|id| id.to_string())), ..AgentSettings::default() };
    save(writer, admin.member(), CHANGE, agent, settings).await.map(drop)
}

/// Gives the boxes whose homes are to be deleted after the commit.
pub(crate) async fn remove(writer: &mut Writer, me: &MemberRow, agent: &AgentRow) -> Result<Vec<BoxRow>> {
    let boxes = writer.boxes_of_agent(&agent.id).await?;
    writer.discard_boxes(&boxes, now()).await?;
    writer.remove_agent(&agent.id).await?;
    audit::record(writer, me, "agent.remove", &agent.name, "").await?;
    Ok(boxes)
}

/// `me` is the admin, as seen in the agent's team.
async fn save(
    writer: &mut Writer,
    me: &MemberRow,
    action: &str,
    mut agent: AgentRow,
    mut settings: AgentSettings,
) -> Result<AgentRow> {
    let model = settings.model.take();
    let harness = harnesses::change(&mut agent, settings.harness.take(), settings.harness_command.take())?;
    let image = images::change(writer, &mut agent, settings.image.take(), settings.root.take()).await?;
    let mut changed = settings.apply(&mut agent)?;
    changed.extend(harness.is_some().then_some("harness"));
    changed.extend(image.is_some().then_some("image"));
    if action == ADD {
        if writer.agents(&me.team_id).await?.len() >= AGENTS_PER_TEAM {
            return Err(Error::TooMany { what: "agents in a team", limit: AGENTS_PER_TEAM });
        }
        (agent.harness_changed_at, agent.image_changed_at) = (None, None);
    }
    if let Some(model) = model {
        let id = match model {
            Some(id) => {
                let registry = models::Registry::load(writer, me).await?;
                Some(registry.choose("model", &id, crate::scopes::Scope::Team)?.id.clone())
            }
            None => None,
        };
        changed.extend((id != agent.model_id).then_some("model"));
        agent.model_id = id;
    }
    if writer.agent(&me.team_id, &agent.name).await?.is_some_and(|other| other.id != agent.id) {
        return Err(Error::NameTaken { what: "agent", name: agent.name });
    }
    agent.updated_at = now();
    writer.put_agent(&agent).await?;
    audit::record(writer, me, action, &agent.name, &changed.join(", ")).await?;
    if let Some(detail) = harness {
        audit::record(writer, me, "agent.harness", &agent.name, &detail).await?;
    }
    if let Some(detail) = image {
        audit::record(writer, me, "agent.image", &agent.name, &detail).await?;
    }
    Ok(agent)
}
