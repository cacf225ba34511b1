//! `schedule` and `time-zone`.

mod preview;
mod settings;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use self::preview::Preview;
use self::settings::Settings;
use super::api::Api;
use super::input::Confirmation;
use super::output::{Printer, cell, remark};

const SHOWN: [&str; 13] = [
    "id",
    "name",
    "agent",
    "description",
    "time_zone",
    "state",
    "next_at",
    "channels",
    "limit_minutes",
    "by_agent",
    "workflow",
    "inputs",
    "prompt",
];

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Served(Box<Served>),
    /// Print the next times of a cron expression. It needs no server
    Preview(Preview),
}

#[derive(Subcommand)]
pub(crate) enum Served {
    /// Have your agent do something at set times. Its answers go to your inbox
    Add {
        name: String,
        /// What the agent is asked at each run
        #[arg(required_unless_present = "workflow")]
        prompt: Option<String>,
        /// Start this workflow, in the place of a prompt
        #[arg(long, value_name = "NAME", conflicts_with_all = ["prompt", "project"])]
        workflow: Option<String>,
        /// Run it in this project
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// List your schedules
    List,
    /// Print a schedule's settings
    Show { schedule: String },
    /// Change a schedule
    Set {
        schedule: String,
        /// Its new name
        #[arg(long)]
        name: Option<String>,
        /// What the agent is asked at each run
        #[arg(long, value_name = "TEXT")]
        prompt: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Start no run of it until it is resumed
    Pause { schedule: String },
    /// Go on from its next time
    Resume { schedule: String },
    /// Queue a run now
    Run { schedule: String },
    /// List a schedule's runs, the latest first
    History { schedule: String },
    /// Delete a schedule and its history. The conversations of its runs stay
    Delete {
        schedule: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

#[derive(Args)]
pub(crate) struct TimeZoneCommand {
    /// An IANA name, such as Europe/Berlin
    zone: Option<String>,
}

impl Served {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let change = async |schedule: &str, body: Value| {
            report(out, &api.patch(&["schedules", schedule]).body(body).json::<Value>().await?, "Changed")
        };
        match self {
            Self::Add { name, prompt, workflow, project, settings } => {
                let task = json!({"name": name, "prompt": prompt, "workflow": workflow, "project": project});
                let mut body = settings.body(task)?;
                ensure!(!body["when"].is_null(), "Say when it runs, with --cron, --every or --at.");
                if project.is_none() && workflow.is_none() {
                    body["agent"] = api.agent().await?.into();
                }
                adopt_local_zone(api).await?;
                let schedule: Value = api.post(&["schedules"]).body(body).json().await?;
                report(out, &schedule, "Added")
            }
            Self::List => {
                let columns = ["name", "agent", "workflow", "description", "time_zone", "state", "next_at"];
                out.table(api.get(&["schedules"]).list().await?, &columns)
            }
            Self::Show { schedule } => {
                let mut found: [Value; 1] = [api.get(&["schedules", &schedule]).json().await?];
                out.spell_out(&mut found, "channels", "all");
                out.record(&found[0], &SHOWN)
            }
            Self::Set { schedule, name, prompt, settings } => {
                change(&schedule, settings.body(json!({"name": name, "prompt": prompt}))?).await
            }
            Self::Pause { schedule } => change(&schedule, json!({"paused": true})).await,
            Self::Resume { schedule } => change(&schedule, json!({"paused": false})).await,
            Self::Run { schedule } => {
                let run: Value = api.post(&["schedules", &schedule, "runs"]).json().await?;
                remark("Queued a run. Its answer will be in `rowhouse inbox`.");
                out.field(&run, "id")
            }
            Self::History { schedule } => {
                let runs = api.get(&["schedules", &schedule, "runs"]).list().await?;
                out.table(runs, &["id", "due_at", "state", "late", "conversation", "cause"])
            }
            Self::Delete { schedule, confirmation } => {
                confirmation.ask("Delete the schedule and its history?")?;
                api.delete(&["schedules", &schedule]).send().await?;
                out.done("Deleted the schedule.")
            }
        }
    }
}

fn report(out: Printer, schedule: &Value, done: &str) -> Result<()> {
    let [description, zone, state, next] =
        ["description", "time_zone", "state", "next_at"].map(|field| cell(schedule, field));
    remark(&match state.as_str() {
        "active" => {
            format!("{done}. {description} ({zone}). The next run is at {next} by this machine's clock.")
        }
        "finished" => format!("{done}. It has no further run."),
        _ => format!("{done}. It is paused."),
    });
    out.field(schedule, "id")
}

impl TimeZoneCommand {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let path = ["me", "time-zone"];
        let call = match self.zone {
            Some(zone) => api.put(&path).body(json!({"time_zone": zone})),
            None => api.get(&path),
        };
        let setting: Value = call.json().await?;
        out.result(&setting, setting["time_zone"].as_str().unwrap_or("UTC"))
    }
}

/// Gives a member who has no time zone that of this machine, as the web app gives them their browser's. One that is
/// on UTC is most often a server, which says nothing of where its user lives.
pub(super) async fn adopt_local_zone(api: &Api) -> Result<()> {
    let (path, local) = (["me", "time-zone"], jiff::tz::TimeZone::system());
    let Some(name) = local.iana_name().filter(|name| !name.ends_with("UTC")) else { return Ok(()) };
    if api.get(&path).json::<Value>().await?["time_zone"].is_null() {
        api.put(&path).body(json!({"time_zone": name})).send().await?;
        remark(&format!("Your time zone is now {name}. `rowhouse time-zone` changes it."));
    }
    Ok(())
}
