//! `quota`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde::Serialize;
use serde_json::{Value, json};

use super::api::Api;
use super::input::Confirmation;
use super::output::{Printer, cell, remark};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show your quotas, and the scope that each comes from
    Show {
        /// Another member's (for admins)
        #[arg(long, value_name = "NAME")]
        member: Option<String>,
    },
    /// List all that are set (for admins)
    List,
    /// Set a quota for the org, the team or one member (for owners)
    Set {
        #[command(flatten)]
        key: Key,
        /// A number, or `none` to lift what a wider scope has set
        #[arg(value_parser = amount)]
        amount: Amount,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// Leave a quota to the wider scopes (for owners)
    Remove {
        #[command(flatten)]
        key: Key,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

#[derive(Args)]
pub(crate) struct Key {
    name: Name,
    /// Whose it is [default: member with --member, or else org]
    #[arg(long, value_parser = ["org", "team", "member"])]
    scope: Option<String>,
    /// The one member whom it is for
    #[arg(long, value_name = "NAME")]
    member: Option<String>,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
enum Name {
    /// The size of each box's home
    DiskMib,
    /// What each box's checkpoints take together. Without it, four times disk_mib
    CheckpointMib,
    /// For each member
    TurnsPerHour,
    /// For each member
    RequestsPerMinute,
    /// How long a conversation is kept after its last event
    ConversationDays,
    /// How long audit records are kept
    AuditDays,
}

#[derive(Clone, Copy)]
pub(crate) struct Amount(Option<u32>);

fn amount(text: &str) -> Result<Amount, &'static str> {
    match text {
        "none" => Ok(Amount(None)),
        _ => text.parse().map(|number| Amount(Some(number))).map_err(|_| "write a whole number, or `none`"),
    }
}

impl Key {
    fn scope(&self) -> &str {
        self.scope.as_deref().unwrap_or(if self.member.is_some() { "member" } else { "org" })
    }

    fn deletes(&self) -> bool {
        matches!(self.name, Name::ConversationDays | Name::AuditDays)
    }
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        ensure!(api.named_agent.is_none(), "A quota holds for all of a member's agents. Leave out --agent.");
        match self {
            Self::Show { member } => {
                let quotas: Value =
                    api.get(&["quotas", "in-force"]).query_if("member", member).json().await?;
                table(quotas["items"].as_array().cloned().unwrap_or_default(), out)
            }
            Self::List => table(api.get(&["quotas"]).list().await?, out),
            Self::Set { key, amount: Amount(amount), confirmation } => {
                if let Some(days) = amount.filter(|_| key.deletes()) {
                    confirmation
                        .insist(&format!("Delete what is older than {days} days, now and from now on?"))?;
                }
                let body =
                    json!({"name": key.name, "scope": key.scope(), "member": key.member, "amount": amount});
                let quota: Value = api.put(&["quotas"]).body(body).json().await?;
                remark(&format!("Set {} for {}.", cell(&quota, "name"), origin(&quota)));
                out.result(&quota, "")
            }
            Self::Remove { key, confirmation } => {
                if key.deletes() && key.scope() != "org" {
                    confirmation.ask("A wider scope may keep them for less long. Remove it?")?;
                }
                let name = json!(key.name);
                let call = api.delete(&["quotas"]).query("name", name.as_str().unwrap_or_default());
                call.query("scope", key.scope()).query_if("member", key.member.as_ref()).send().await?;
                out.done("Removed the quota.")
            }
        }
    }
}

fn table(mut quotas: Vec<Value>, out: Printer) -> Result<()> {
    out.spell_out(&mut quotas, "amount", "none");
    if !out.json {
        quotas.iter_mut().for_each(|quota| quota["set for"] = origin(quota).into());
    }
    out.table(quotas, &["name", "amount", "set for"])
}

fn origin(quota: &Value) -> String {
    match (quota["scope"].as_str(), quota["holder"].as_str()) {
        (Some(scope), Some(holder)) => format!("the {scope} {holder}"),
        (Some(scope), None) => format!("the {scope}"),
        (None, _) => String::new(),
    }
}
