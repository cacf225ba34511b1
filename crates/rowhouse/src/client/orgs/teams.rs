//! `team`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::client::api::Api;
use crate::client::input::Confirmation;
use crate::client::output::{Printer, remark};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add a team, with the agent `assistant`
    Add { name: String },
    /// List your teams
    List,
    /// Rename a team
    Rename { name: String, new_name: String },
    /// Delete a team, with its data and the accounts that are in no other team
    Remove {
        name: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// List the least role that may use each agent, or set it for the one that --agent names
    Access {
        #[arg(value_parser = ["member", "admin", "owner"])]
        least_role: Option<String>,
    },
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Add { name } => {
                let team = api.post(&["teams"]).body(json!({"name": name})).json().await?;
                remark(&format!(
                    "Added the team. Any command acts in it with --team {}.",
                    name.to_lowercase()
                ));
                out.result(&team, "")
            }
            Self::List => {
                out.table(api.get(&["teams"]).list().await?, &["name", "role", "members", "created_at"])
            }
            Self::Rename { name, new_name } => {
                let team = api.patch(&["teams", &name]).body(json!({"name": new_name})).json().await?;
                remark(&format!("The team {name} is now {new_name}."));
                out.result(&team, "")
            }
            Self::Remove { name, confirmation } => {
                confirmation.ask(&format!(
                    "Delete the team {name}, with its conversations, its files, and everyone who is in no other team?"
                ))?;
                api.delete(&["teams", &name]).patiently().send().await?;
                out.done(&format!("Deleted the team {name}."))
            }
            Self::Access { least_role: None } => {
                out.table(api.get(&["agent-access"]).list().await?, &["agent", "least_role"])
            }
            Self::Access { least_role: Some(role) } => {
                let agent = api.agent().await?;
                let access =
                    api.put(&["agent-access", &agent]).body(json!({"least_role": role})).json().await?;
                remark(&format!("The agent {agent} is for the role {role} and above."));
                out.result(&access, "")
            }
        }
    }
}
