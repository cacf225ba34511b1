//! `agent`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Map, Value, json};

use super::api::Api;
use super::images::OVERLAYS_GO;
use super::input::Confirmation;
use super::models;
use super::output::{Printer, remark};

const FIELDS: [&str; 19] = [
    "name",
    "description",
    "harness",
    "harness_command",
    "harness_changed_at",
    "image",
    "root",
    "image_changed_at",
    "model",
    "tools",
    "step_limit",
    "max_output_tokens",
    "memory_mib",
    "cpus",
    "max_processes",
    "idle_seconds",
    "idle_mode",
    "hibernate_seconds",
    "persona",
];

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Define a new agent
    Add {
        name: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// List the team's agents
    List,
    /// List the harnesses that an agent can run
    Harnesses,
    /// Show an agent's settings
    Show { name: Option<String> },
    /// Change an agent's settings. New limits and images apply at a box's next start
    Set {
        name: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Remove an agent, with every member's box and conversations with it
    Remove {
        name: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

#[derive(Args)]
pub(crate) struct Settings {
    /// What the agent is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Its instructions
    #[arg(long, value_name = "TEXT")]
    persona: Option<String>,
    /// Read its instructions from a file
    #[arg(long, value_name = "FILE", conflicts_with = "persona")]
    persona_file: Option<PathBuf>,
    /// A model's name, PROVIDER/NAME or id, or `default`
    #[arg(long)]
    model: Option<String>,
    #[arg(long, value_delimiter = ',', help = format!(
        "All the tools that it is to have, or \"\" for none: some of {}",
        rowhouse_contract::CORE_TOOLS.join(", ")
    ))]
    tools: Option<Vec<String>>,
    /// The most model replies in a turn
    #[arg(long, value_name = "N")]
    step_limit: Option<u32>,
    /// The most tokens in one reply, or 0 for the default
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<u32>,
    /// A box's memory
    #[arg(long, value_name = "N")]
    memory_mib: Option<u32>,
    /// A box's cores, such as 0.5
    #[arg(long, value_name = "N")]
    cpus: Option<f64>,
    /// The most processes and threads in a box
    #[arg(long, value_name = "N")]
    max_processes: Option<u32>,
    /// How long a box runs on when it is not used
    #[arg(long, value_name = "N")]
    idle_seconds: Option<u32>,
    /// What becomes of it after that
    #[arg(long, value_name = "MODE", value_parser = ["hibernate", "stop"])]
    idle_mode: Option<String>,
    /// How long a box hibernates before it stops
    #[arg(long, value_name = "N")]
    hibernate_seconds: Option<u32>,
    /// Keep a box running however long it is idle
    #[arg(long, conflicts_with = "idle_seconds")]
    stay_on: bool,
    /// What its boxes run on: an image's name, or `default`. The operator may also give a source, as to `image add`
    #[arg(long)]
    image: Option<String>,
    /// Make each member root in their box, so that packages can be installed and last. It needs an image
    #[arg(long)]
    root: bool,
    /// Take root away, and with it all that root has changed outside the homes
    #[arg(long, conflicts_with = "root")]
    no_root: bool,
    /// The agent loop: rowhouse, claude-code, codex, pi or opencode
    #[arg(long, value_name = "NAME")]
    harness: Option<String>,
    /// A harness of your own: a program in the box that speaks ACP, and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    harness_command: Vec<String>,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Add { name, settings } => {
                let mut body = settings.changes(api).await?;
                body.insert("name".to_owned(), json!(name));
                let agent = api.post(&["agents"]).body(body.into()).json().await?;
                remark(&format!("Added {name}. Try it: rowhouse chat --agent {name}"));
                out.result(&agent, "")
            }
            Self::List => {
                let mut agents = api.get(&["agents"]).list().await?;
                name_models(&mut agents, api, out).await?;
                out.table(agents, &["name", "harness", "model", "tools", "description"])
            }
            Self::Harnesses => {
                out.table(api.get(&["harnesses"]).list().await?, &["name", "title", "api", "packages"])
            }
            Self::Show { name } => {
                let mut agent = [api.get(&["agents", &named_or_default(name, api).await?]).json().await?];
                name_models(&mut agent, api, out).await?;
                out.spell_out(&mut agent, "image", "default");
                out.record(&agent[0], &FIELDS)
            }
            Self::Set { name, settings } => {
                let (name, body) = (named_or_default(name, api).await?, settings.changes(api).await?);
                ensure!(!body.is_empty(), "No setting was given. See `rowhouse agent set --help`.");
                let before: Value = api.get(&["agents", &name]).json().await?;
                let agent: Value = api.patch(&["agents", &name]).body(body.into()).json().await?;
                remark(&format!("Changed {name}."));
                if before["root"] == true && (agent["root"] != true || agent["image"] != before["image"]) {
                    remark(&format!("Unless you change it back first, {OVERLAYS_GO}"));
                }
                out.result(&agent, "")
            }
            Self::Remove { name, confirmation } => {
                confirmation
                    .ask(&format!("Remove {name}, and delete everyone's files and conversations with it?"))?;
                api.delete(&["agents", &name]).send().await?;
                out.done(&format!("Removed {name}."))
            }
        }
    }
}

async fn named_or_default(name: Option<String>, api: &Api) -> Result<String> {
    match name {
        Some(name) => Ok(name),
        None => api.agent().await,
    }
}

/// Puts names in place of model ids, for people. JSON stays as the API gives it.
async fn name_models(agents: &mut [Value], api: &Api, out: Printer) -> Result<()> {
    if !out.json {
        let models: Vec<Value> = api.get(&["models"]).list().await?;
        for agent in agents {
            let model = models.iter().find(|model| model["id"] == agent["model"]);
            agent["model"] = model.map_or_else(|| "default".to_owned(), models::full_name).into();
        }
    }
    Ok(())
}

impl Settings {
    /// Only the settings that were given. To the API, an absent field stays and null clears.
    async fn changes(self, api: &Api) -> Result<Map<String, Value>> {
        let from_file = self.persona_file.as_deref().map(|path| super::input::filled_file(path, "--persona"));
        let persona = from_file.transpose()?.or(self.persona);
        let model = match self.model.as_deref() {
            None => None,
            Some("default") => Some(Value::Null),
            Some(name) => Some(models::model_id(api, name).await?),
        };
        let image = match self.image.as_deref() {
            None => None,
            Some("default") => Some(Value::Null),
            Some(source) => Some(super::images::ensure(api, source).await?.into()),
        };
        let tools = self
            .tools
            .map(|tools| tools.iter().map(|tool| tool.trim()).filter(|tool| !tool.is_empty()).collect());
        let fields = [
            ("description", self.description.map(Value::from)),
            ("persona", persona.map(Value::from)),
            ("harness", self.harness.map(Value::from)),
            ("harness_command", (!self.harness_command.is_empty()).then(|| self.harness_command.into())),
            ("image", image),
            ("root", (self.root || self.no_root).then_some(self.root.into())),
            ("model", model),
            ("tools", tools),
            ("step_limit", self.step_limit.map(Value::from)),
            ("max_output_tokens", self.max_output_tokens.map(|tokens| (tokens > 0).then_some(tokens).into())),
            ("memory_mib", self.memory_mib.map(Value::from)),
            ("cpus", self.cpus.map(Value::from)),
            ("max_processes", self.max_processes.map(Value::from)),
            ("idle_seconds", self.idle_seconds.map(Value::from).or(self.stay_on.then_some(Value::Null))),
            ("idle_mode", self.idle_mode.map(Value::from)),
            ("hibernate_seconds", self.hibernate_seconds.map(Value::from)),
        ];
        Ok(fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
    }
}
