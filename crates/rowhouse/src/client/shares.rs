//! `share`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::api::{Api, fields, unless_empty};
use super::output::{Printer, cell, remark};
use super::times;

const REACHES: [&str; 3] = ["anyone", "named", "nobody"];

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print a link by which others read a conversation
    Conversation {
        /// Its id
        conversation: String,
        /// Show later messages too
        #[arg(long)]
        live: bool,
        /// Show tool calls, their output and the model's reasoning too
        #[arg(long)]
        work: bool,
        #[command(flatten)]
        terms: Terms,
    },
    /// Print a link by which others watch your box's screen, and cannot touch it
    Screen {
        #[command(flatten)]
        terms: Terms,
    },
    /// List your shares
    List {
        /// Those of the whole team (admins)
        #[arg(long)]
        all: bool,
    },
    /// End a share, and cut off whoever has it open
    Revoke {
        /// Its id
        share: String,
    },
    /// Print what the org allows, or change it (owners). Shares that it no longer allows end
    Rules {
        /// The widest that a conversation may be shared
        #[arg(long, value_name = "WITH", value_parser = REACHES)]
        conversations: Option<String>,
        /// The widest that a screen may be shared
        #[arg(long, value_name = "WITH", value_parser = REACHES)]
        screens: Option<String>,
        /// The longest that a share may last
        #[arg(long, value_name = "N")]
        max_days: Option<u32>,
    },
}

#[derive(Args)]
pub(crate) struct Terms {
    /// For these members of your org, who must sign in
    #[arg(long = "with", value_name = "NAME", value_delimiter = ',', required_unless_present = "anyone")]
    people: Vec<String>,
    /// For whoever has the link
    #[arg(long, conflicts_with = "people")]
    anyone: bool,
    /// Let it expire after this long, such as 30m or 2d [default: 7d for a conversation, 1h for a screen]
    #[arg(long = "for", value_name = "TIME", value_parser = times::seconds)]
    seconds: Option<i64>,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Conversation { conversation, live, work, terms } => {
                terms
                    .share(api, out, json!({"conversation": conversation, "live": live, "with_work": work}))
                    .await
            }
            Self::Screen { terms } => terms.share(api, out, json!({"screen": api.agent().await?})).await,
            Self::List { all } => {
                let mut shares: Vec<Value> = api.get(&["shares"]).query("all", all).list().await?;
                shares.retain(|share| api.named_agent.as_ref().is_none_or(|agent| share["agent"] == **agent));
                let about = if all { "member" } else { "title" };
                out.table(
                    shares,
                    &["id", "kind", "agent", "anyone", "people", "opened_at", "expires_at", about],
                )
            }
            Self::Revoke { share } => {
                api.delete(&["shares", &share]).send().await?;
                out.done("Revoked the share. Its link no longer works.")
            }
            Self::Rules { conversations, screens, max_days } => {
                let change = fields([
                    json!({"conversations": conversations, "screens": screens, "max_days": max_days}),
                ]);
                let call = if change == json!({}) {
                    api.get(&["share-rules"])
                } else {
                    api.patch(&["share-rules"]).body(change)
                };
                out.record(&call.json().await?, &["conversations", "screens", "max_days"])
            }
        }
    }
}

impl Terms {
    async fn share(self, api: &Api, out: Printer, what: Value) -> Result<()> {
        let terms =
            json!({"people": unless_empty(self.people), "anyone": self.anyone, "expires_in_s": self.seconds});
        let made: Value = api.post(&["shares"]).body(fields([what, terms])).json().await?;
        let [id, until] = ["id", "expires_at"].map(|field| cell(&made["share"], field));
        remark(&format!(
            "This link works until {until}, or `rowhouse share revoke {id}`. It is not shown again."
        ));
        out.field(&made, "url")
    }
}
