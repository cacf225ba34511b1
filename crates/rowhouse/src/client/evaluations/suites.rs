//! `suite`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::{Value, json};

use super::{name_of, read_suite};
use crate::client::api::Api;
use crate::client::input::Confirmation;
use crate::client::output::{Printer, cell, remark};

#[derive(Subcommand)]
pub(crate) enum SuiteCommand {
    /// Keep a suite on the server, where the web app and the Optimizer can run it
    Save {
        /// A suite in TOML, or - for stdin
        file: PathBuf,
        /// Its name [default: the file's]
        #[arg(long)]
        name: Option<String>,
    },
    /// List the suites that you keep
    List,
    /// Print a suite's TOML
    Show { suite: String },
    /// Print a past turn as a case
    Case {
        conversation: String,
        /// The `seq` of any event of the turn [default: the last turn]
        #[arg(long, value_name = "N")]
        seq: Option<u64>,
        /// Also add it to this suite, which is made if need be
        #[arg(long, value_name = "SUITE")]
        add_to: Option<String>,
    },
    /// Delete a suite. Its evaluations stay
    Delete {
        suite: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

impl SuiteCommand {
    pub(in crate::client) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Save { file, name } => {
                let name =
                    name.or_else(|| name_of(&file)).context("The suite has no name. Give it --name.")?;
                let saved =
                    put(api, &name, json!({"text": read_suite(&file)?, "agent": api.named_agent})).await?;
                out.result(&saved, "")
            }
            Self::List => {
                let all = api.get(&["suites"]).list().await?;
                out.table(all, &["name", "agent", "skill", "workflow", "cases", "updated_at"])
            }
            Self::Show { suite } => print_text(out, &api.get(&["suites", &suite]).json().await?),
            Self::Case { conversation, seq, add_to } => {
                let call = api.get(&["conversations", &conversation, "case"]).query_if("seq", seq);
                let draft: Value = call.json().await?;
                if let Some(name) = add_to {
                    put(api, &name, json!({"text": draft["text"], "agent": draft["agent"], "append": true}))
                        .await?;
                }
                print_text(out, &draft)
            }
            Self::Delete { suite, confirmation } => {
                confirmation.ask("Delete the suite?")?;
                api.delete(&["suites", &suite]).send().await?;
                out.done("Deleted the suite.")
            }
        }
    }
}

async fn put(api: &Api, name: &str, body: Value) -> Result<Value> {
    let saved: Value = api.put(&["suites", name]).body(body).json().await?;
    remark(&format!("Saved. `rowhouse eval --suite {}` runs it.", cell(&saved, "name")));
    Ok(saved)
}

fn print_text(out: Printer, item: &Value) -> Result<()> {
    out.result(item, item["text"].as_str().unwrap_or_default().trim_end())
}
