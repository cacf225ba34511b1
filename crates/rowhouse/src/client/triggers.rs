//! `trigger`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::announce::Announce;
use super::api::{Api, fields};
use super::input::Confirmation;
use super::output::{Printer, remark};
use super::workflows::Inputs;

const SHOWN: [&str; 11] = [
    "id", "name", "agent", "project", "per_hour", "paused", "has_url", "channels", "workflow", "inputs",
    "prompt",
];

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a trigger, and print its URL
    Add {
        name: String,
        /// What the agent is to do with each payload
        #[arg(required_unless_present = "workflow")]
        prompt: Option<String>,
        /// Start this workflow, in the place of a prompt
        #[arg(long, value_name = "NAME", conflicts_with_all = ["prompt", "project"])]
        workflow: Option<String>,
        /// Run in this project
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// List your triggers
    List,
    /// Print a trigger's settings
    Show { trigger: String },
    /// Change a trigger. Its URL stays
    Set {
        trigger: String,
        /// Its new name
        #[arg(long)]
        name: Option<String>,
        /// What the agent is to do with each payload
        #[arg(long, value_name = "TEXT")]
        prompt: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Refuse calls until it is resumed
    Pause { trigger: String },
    /// Take calls again
    Resume { trigger: String },
    /// Print a new URL, which ends the one before
    Renew { trigger: String },
    /// List a trigger's runs, the latest first
    History { trigger: String },
    /// Delete a trigger and end its runs. Their conversations stay
    Delete {
        trigger: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

#[derive(Args)]
pub(crate) struct Settings {
    /// The calls that it takes in an hour [default: 30]
    #[arg(long, value_name = "N")]
    per_hour: Option<u32>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    announce: Announce,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Add { name, prompt, workflow, project, settings } => {
                let agent = if project.is_some() || workflow.is_some() {
                    api.named_agent.clone()
                } else {
                    Some(api.agent().await?)
                };
                let body = json!({"name": name, "prompt": prompt, "workflow": workflow, "agent": agent, "project": project});
                print_url(out, &api.post(&["triggers"]).body(settings.added_to(body)?).json().await?)
            }
            Self::List => {
                let mut all: Vec<Value> = api.get(&["triggers"]).list().await?;
                all.retain(|item| api.named_agent.as_ref().is_none_or(|agent| item["agent"] == **agent));
                out.table(all, &["name", "agent", "workflow", "per_hour", "paused", "has_url", "last_run_at"])
            }
            Self::Show { trigger } => out.record(&api.get(&["triggers", &trigger]).json().await?, &SHOWN),
            Self::Set { trigger, name, prompt, settings } => {
                let body = settings.added_to(json!({"name": name, "prompt": prompt}))?;
                change(api, out, &trigger, body, "Changed the trigger.").await
            }
            Self::Pause { trigger } => {
                change(api, out, &trigger, json!({"paused": true}), "Paused the trigger.").await
            }
            Self::Resume { trigger } => {
                change(api, out, &trigger, json!({"paused": false}), "Resumed the trigger.").await
            }
            Self::Renew { trigger } => {
                print_url(out, &api.post(&["triggers", &trigger, "url"]).json().await?)
            }
            Self::History { trigger } => {
                let runs = api.get(&["triggers", &trigger, "runs"]).list().await?;
                out.table(runs, &["id", "due_at", "state", "conversation", "cause"])
            }
            Self::Delete { trigger, confirmation } => {
                confirmation.ask("Delete the trigger and its history?")?;
                api.delete(&["triggers", &trigger]).send().await?;
                out.done("Deleted the trigger. Its URL no longer works.")
            }
        }
    }
}

impl Settings {
    fn added_to(self, body: Value) -> Result<Value> {
        self.announce
            .added_to(fields([body, json!({"per_hour": self.per_hour, "inputs": self.inputs.into_value()})]))
    }
}

async fn change(api: &Api, out: Printer, trigger: &str, body: Value, done: &str) -> Result<()> {
    let changed = api.patch(&["triggers", trigger]).body(body).json().await?;
    remark(done);
    out.result(&changed, "")
}

fn print_url(out: Printer, made: &Value) -> Result<()> {
    remark("A POST to this URL starts a run. Keep it secret. It is not shown again.");
    out.field(made, "url")
}
