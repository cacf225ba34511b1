//! `conversation`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::Value;

use super::api::Api;
use super::chat::{Style, View};
use super::output::Printer;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List your conversations, the most recent first
    List,
    /// Print a conversation. It does not wake your box
    Show { id: String },
    /// Delete a conversation
    Delete { id: String },
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::List => {
                let mut all: Vec<Value> = api.get(&["conversations"]).list().await?;
                all.retain(|item| api.named_agent.as_ref().is_none_or(|agent| item["agent"] == **agent));
                out.table(all, &["id", "agent", "running", "updated_at", "title"])
            }
            Self::Show { id } => {
                let events = api.get(&["conversations", &id, "events"]);
                if out.json {
                    return out.result(&events.list::<Value>().await?.into(), "");
                }
                let mut view = View::new(Style::Transcript);
                events.list().await?.into_iter().try_for_each(|event| view.show(event))
            }
            Self::Delete { id } => {
                api.delete(&["conversations", &id]).send().await?;
                out.done("Deleted the conversation.")
            }
        }
    }
}
