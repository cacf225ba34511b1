//! `project`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::api::{Api, fields};
use super::input::{self, Confirmation};
use super::output::{Printer, cell, remark};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a project in your box
    Create {
        name: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// List your projects
    List,
    /// Print a project's settings
    Show { project: String },
    /// Change a project. No file is moved
    Set {
        project: String,
        /// Its new name
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Move a conversation into a project, or without PROJECT out of its project
    Move { conversation: String, project: Option<String> },
    /// Delete a project's instructions and memory. Its folder and conversations stay
    Delete {
        project: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

#[derive(Args)]
pub(crate) struct Settings {
    /// Its folder in the box's home, which may exist already [default: projects/NAME]
    #[arg(long, value_name = "PATH")]
    folder: Option<String>,
    /// What the agent is told in every conversation of the project
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// The same, from a file on this machine
    #[arg(long, value_name = "FILE", conflicts_with = "instructions")]
    instructions_file: Option<PathBuf>,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Create { name, settings } => {
                let body = fields([json!({"name": name, "agent": api.agent().await?}), settings.body()?]);
                let project: Value = api.post(&["projects"]).body(body).json().await?;
                remark(&format!(
                    "Made the project. Its conversations work in ~/{}.",
                    cell(&project, "folder")
                ));
                out.field(&project, "id")
            }
            Self::List => {
                let mut all: Vec<Value> = api.get(&["projects"]).list().await?;
                all.retain(|item| api.named_agent.as_ref().is_none_or(|agent| item["agent"] == **agent));
                out.table(all, &["name", "agent", "folder", "conversations", "memories"])
            }
            Self::Show { project } => out.record(
                &api.get(&["projects", &project]).json().await?,
                &["id", "name", "agent", "folder", "conversations", "memories", "instructions"],
            ),
            Self::Set { project, name, settings } => {
                let body = fields([json!({"name": name}), settings.body()?]);
                let project = api.patch(&["projects", &project]).body(body).json().await?;
                remark("Changed the project. It holds from the next turn.");
                out.result(&project, "")
            }
            Self::Move { conversation, project } => {
                let call = api.put(&["conversations", &conversation, "project"]);
                let moved = call.body(json!({"project": project})).json().await?;
                remark("Moved the conversation. No file and no memory moved with it.");
                out.result(&moved, "")
            }
            Self::Delete { project, confirmation } => {
                let found: Value = api.get(&["projects", &project]).json().await?;
                confirmation.ask(&format!(
                    "Delete the project's instructions and memory (notes and facts: {})? \
                     Its folder and conversations stay.",
                    found["memories"]
                ))?;
                let removal: Value = api.delete(&["projects", &cell(&found, "id")]).json().await?;
                remark(&format!(
                    "Deleted the project, with its instructions and memory (notes and facts: {}).\n\
                     Kept: the folder ~/{}, and its conversations ({}).",
                    removal["deleted_memories"],
                    cell(&removal, "kept_folder"),
                    removal["kept_conversations"]
                ));
                out.result(&removal, "")
            }
        }
    }
}

impl Settings {
    fn body(self) -> Result<Value> {
        let read = |path: PathBuf| input::filled_file(&path, "--instructions");
        let from_file = self.instructions_file.map(read).transpose()?;
        Ok(json!({"folder": self.folder, "instructions": self.instructions.or(from_file)}))
    }
}
