//! `instructions`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::{Value, json};

use super::api::{Api, fields};
use super::input;
use super::output::{Printer, cell, remark};
use super::scope::{self, StatedScope};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Replace a scope's instructions. An agent's are its persona
    Set {
        /// A file with the text, or - for stdin
        file: PathBuf,
        #[command(flatten)]
        scope: StatedScope,
    },
    /// Print one scope's instructions
    Show {
        #[command(flatten)]
        scope: StatedScope,
    },
    /// Print all that apply to you
    List,
    /// Remove a scope's instructions
    Clear {
        #[command(flatten)]
        scope: StatedScope,
    },
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Set { file, scope } => {
                let text =
                    if file == Path::new("-") { input::all_of_stdin() } else { input::all_of_file(&file) }?;
                ensure!(
                    !text.trim().is_empty(),
                    "The text is empty. To have none, use `rowhouse instructions clear`."
                );
                set(api, out, &scope, &text, "Set").await
            }
            Self::Clear { scope } => set(api, out, &scope, "", "Removed").await,
            Self::Show { scope } => {
                let (wanted, all) =
                    (scope.body(api).await?, api.get(&["instructions"]).list::<Value>().await?);
                let found = all.iter().find(|it| scope::is_in(it, &wanted));
                let found = found.context("There is no such agent. `rowhouse agent list` shows them.")?;
                out.result(found, text(found))
            }
            Self::List => {
                let all: Vec<Value> = api.get(&["instructions"]).list().await?;
                let part = |it: &Value| {
                    let agent = it["agent"].as_str().map(|name| format!(" {name}")).unwrap_or_default();
                    format!("[{}{agent}]\n{}", cell(it, "scope"), text(it))
                };
                let parts: Vec<_> = all.iter().filter(|it| !text(it).is_empty()).map(part).collect();
                out.result(&all.into(), &parts.join("\n\n"))
            }
        }
    }
}

async fn set(api: &Api, out: Printer, scope: &StatedScope, text: &str, done: &str) -> Result<()> {
    let body = fields([scope.body(api).await?, json!({ "text": text })]);
    let instructions: Value = api.put(&["instructions"]).body(body).json().await?;
    remark(&format!("{done} the instructions for {}.", scope::reach(&instructions)));
    out.result(&instructions, "")
}

fn text(instructions: &Value) -> &str {
    instructions["text"].as_str().unwrap_or_default()
}
