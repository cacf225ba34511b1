//! `workflow`.

mod inputs;
pub(super) mod plans;
mod runs;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Subcommand;
use serde_json::{Value, json};

pub(super) use self::inputs::Inputs;
use super::api::Api;
use super::input::{self, Confirmation};
use super::output::{Printer, cell, remark, revealed};
use super::schedules::adopt_local_zone;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print what a definition would do and be allowed, and change nothing
    Check { file: PathBuf },
    /// Activate a definition, as a new workflow or as the next version of one
    Apply {
        file: PathBuf,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// List your workflows
    List,
    /// Print a workflow's steps and rights
    Show {
        workflow: String,
        /// Not the active version, but this one
        #[arg(long, value_name = "N")]
        version: Option<u32>,
        /// Print its definition instead
        #[arg(long)]
        toml: bool,
    },
    /// List a workflow's versions, the latest first
    Versions { workflow: String },
    /// Go back or forward to another version
    Activate {
        workflow: String,
        version: u32,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// Delete a workflow with its versions, runs, schedules and triggers
    Delete {
        workflow: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    #[command(flatten)]
    Runs(runs::Command),
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Check { file } => {
                let check = check(api, &file).await?;
                out.result(&check, &plans::describe(&check["plan"]))
            }
            Self::Apply { file, confirmation } => {
                let check = check(api, &file).await?;
                let (plan, replaces) = (&check["plan"], check["replaces"].as_u64());
                remark(&plans::describe(plan));
                confirmation.ask(&match replaces {
                    Some(version) => {
                        format!("Activate it with these rights, in the place of version {version}?")
                    }
                    None => "Activate it with these rights?".to_owned(),
                })?;
                if !plan["schedule"].is_null() {
                    adopt_local_zone(api).await?;
                }
                report(out, &api.post(&["workflows"]).body(json!({"text": plan["text"]})).json().await?)
            }
            Self::List => {
                let mut all: Vec<Value> = api.get(&["workflows"]).list().await?;
                all.retain(|item| api.named_agent.as_ref().is_none_or(|agent| item["agent"] == **agent));
                for item in all.iter_mut().filter(|_| !out.json) {
                    item["description"] = item["plan"]["description"].take();
                    item["last_run"] = item["last_run"]["state"].clone();
                }
                out.table(all, &["name", "version", "agent", "last_run", "description"])
            }
            Self::Show { workflow, version, toml } => {
                let found: Value = match version {
                    Some(number) => api.get(&["workflows", &workflow, "versions", &number.to_string()]),
                    None => api.get(&["workflows", &workflow]),
                }
                .json()
                .await?;
                let plan = &found["plan"];
                let text = plan["text"].as_str().unwrap_or_default().trim_end();
                out.result(&found, &if toml { revealed(text) } else { plans::describe(plan) })
            }
            Self::Versions { workflow } => {
                let all = api.get(&["workflows", &workflow, "versions"]).list().await?;
                out.table(all, &["number", "active", "origin", "created_at"])
            }
            Self::Activate { workflow, version, confirmation } => {
                let path = ["workflows", &workflow, "versions", &version.to_string(), "activate"];
                remark(&plans::describe(&api.get(&path[..4]).json::<Value>().await?["plan"]));
                confirmation.ask("Activate it with these rights?")?;
                report(out, &api.post(&path).json().await?)
            }
            Self::Delete { workflow, confirmation } => {
                confirmation.ask("Delete the workflow with its versions, runs, schedules and triggers?")?;
                api.delete(&["workflows", &workflow]).send().await?;
                out.done("Deleted the workflow.")
            }
            Self::Runs(command) => command.run(api, out).await,
        }
    }
}

/// It fails unless the file could be activated.
async fn check(api: &Api, file: &Path) -> Result<Value> {
    let text = input::all_of_file(file)? + "\n";
    let check: Value = api.post(&["workflow-checks"]).body(json!({"text": text})).json().await?;
    let beyond: Vec<_> = plans::texts(&check["beyond"]).collect();
    if !beyond.is_empty() {
        bail!(
            "The workflow asks for more than you have. {} Take that out of its `[grant]`, or get it for yourself first.",
            beyond.join(" ")
        );
    }
    Ok(check)
}

fn report(out: Printer, workflow: &Value) -> Result<()> {
    remark(&format!("Version {} is active.", cell(workflow, "version")));
    out.field(workflow, "name")
}
