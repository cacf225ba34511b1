//! `mcp`.

mod bridge;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use super::api::Api;
use super::output::Printer;

#[derive(Args)]
pub(crate) struct Mcp {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print a new token that opens one agent's tools and nothing else. It is shown only this once
    Token {
        /// Which client it is for
        #[arg(long)]
        label: Option<String>,
    },
    /// List the MCP clients that you have let in, by a token or by signing in
    List,
    /// Revoke an MCP client, and end its calls
    Revoke { id: String },
}

impl Mcp {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self.command {
            None => bridge::run(api).await,
            Some(Command::Token { label }) => {
                let body = json!({"agent": api.agent().await?, "label": label});
                out.field(&api.post(&["mcp-clients"]).body(body).json().await?, "token")
            }
            Some(Command::List) => out.table(
                api.get(&["mcp-clients"]).list().await?,
                &["id", "agent", "host", "created_at", "last_used_at", "label"],
            ),
            Some(Command::Revoke { id }) => {
                api.delete(&["mcp-clients", &id]).send().await?;
                out.done("Revoked the client.")
            }
        }
    }
}
