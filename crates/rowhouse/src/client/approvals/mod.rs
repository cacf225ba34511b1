//! `approval`, and the cards that `chat`, `exec` and `shell` show.

mod attendance;
mod card;
mod desk;

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::Value;

pub(super) use self::attendance::Attendance;
pub(super) use self::card::source_name;
use self::card::{Approval, Decision};
pub(super) use self::desk::Asker;
use super::api::Api;
use super::output::{Printer, remark};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List what boxes have asked for, and is yet to be decided
    List,
    /// Show the whole of a request
    Show { id: String },
    /// Approve a request, once unless more is given
    Approve {
        id: String,
        /// Allow the like for an hour
        #[arg(long, group = "lasting")]
        hour: bool,
        /// Allow the like from now on
        #[arg(long, group = "lasting")]
        always: bool,
        /// Allow any public host, not only this one
        #[arg(long, requires = "lasting")]
        any_host: bool,
    },
    /// Ask a model whether a request fits what you asked the agent for. It decides nothing
    Review {
        id: String,
        /// By default your reviewer, or else the agent's own model
        #[arg(long)]
        model: Option<String>,
    },
    /// Refuse a request
    Deny { id: String },
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let (id, decision) = match self {
            Self::List => return list(api, out).await,
            Self::Show { id } => return show(api, &id, out).await,
            Self::Review { id, model } => return review(api, &id, model, out).await,
            Self::Approve { id, hour: true, any_host, .. } => (id, Decision { choice: "hour", any_host }),
            Self::Approve { id, always: true, any_host, .. } => (id, Decision { choice: "always", any_host }),
            Self::Approve { id, .. } => (id, Decision::plain("once")),
            Self::Deny { id } => (id, Decision::plain("deny")),
        };
        let decided = decide(api, &id, decision).await?;
        remark(decision.outcome());
        out.result(&decided, "")
    }
}

async fn list(api: &Api, out: Printer) -> Result<()> {
    let mut pending: Vec<Value> = api.get(&["approvals"]).list().await?;
    pending.retain(|item| api.named_agent.as_ref().is_none_or(|agent| item["agent"] == **agent));
    for item in pending.iter_mut().filter(|_| !out.json) {
        item["request"] = Approval::read(item)?.summary().into();
    }
    out.table(pending, &["id", "member", "agent", "kind", "asked_at", "count", "waiting", "request"])
}

async fn show(api: &Api, id: &str, out: Printer) -> Result<()> {
    let pending: Vec<Value> = api.get(&["approvals"]).list().await?;
    let item = pending.iter().find(|item| item["id"] == id);
    let item =
        item.with_context(|| format!("No request `{id}` is pending. See `rowhouse approval list`."))?;
    out.result(item, &Approval::read(item)?.card(usize::MAX, usize::MAX).lines.join("\n"))
}

async fn review(api: &Api, id: &str, model: Option<String>, out: Printer) -> Result<()> {
    let call = api.post(&["approvals", id, "review"]).body(serde_json::json!({"model": model}));
    let item: Value = call.patiently().json().await?;
    out.result(&item, &Approval::read(&item)?.card(usize::MAX, usize::MAX).lines.join("\n"))
}

async fn decide(api: &Api, id: &str, decision: Decision) -> Result<Value> {
    let body = serde_json::json!({"decision": decision.choice, "any_host": decision.any_host});
    api.post(&["approvals", id, "decision"]).body(body).json().await
}
