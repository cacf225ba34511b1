//! `guardian`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::api::{Api, fields};
use super::approvals::source_name;
use super::output::{Printer, remark};
use super::times;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the boxes that have read untrusted content, and what they read
    Marks,
    /// Clear a box's mark. It cuts the box's connections, and denies what is held
    Clear {
        /// The id of a box, for another than your own with the agent
        #[arg(value_name = "BOX")]
        id: Option<String>,
    },
    /// Let a secret or a connector's tools send without approval, whatever your boxes have read
    Exempt {
        #[arg(value_parser = ["secret", "connector"])]
        kind: String,
        /// A secret's name, CONNECTOR, CONNECTOR/TOOL, or * for all
        subject: String,
        /// Only what the secret sends to this host
        #[arg(long)]
        host: Option<String>,
        /// Let it expire after this long, such as 30m, 1h or 7d
        #[arg(long = "for", value_name = "TIME", value_parser = times::seconds)]
        seconds: Option<i64>,
    },
    /// List what is exempt
    Exemptions,
    /// Remove an exemption
    Remove { id: String },
    /// Show or choose the model that gives its opinion of each request that is held
    Reviewer {
        model: Option<String>,
        /// Have none
        #[arg(long, conflicts_with = "model")]
        off: bool,
    },
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Marks => marks(api, out).await,
            Self::Clear { id } => clear(api, id, out).await,
            Self::Exempt { kind, subject, host, seconds } => {
                let body = fields([
                    json!({"kind": kind, "subject": subject, "host": host, "expires_in_s": seconds}),
                ]);
                let exemption: Value = api.post(&["guardian", "exemptions"]).body(body).json().await?;
                let what = if subject == "*" { format!("any {kind}") } else { subject };
                let to = exemption["host"].as_str().map(|host| format!(" to {host}")).unwrap_or_default();
                remark(&format!(
                    "What your boxes send with {what}{to} is not held, whatever they have read."
                ));
                out.result(&exemption, "")
            }
            Self::Exemptions => {
                let mut all: Vec<Value> = api.get(&["guardian", "exemptions"]).list().await?;
                out.spell_out(&mut all, "only_in", "all your boxes");
                out.table(all, &["id", "kind", "subject", "host", "only_in", "expires_at"])
            }
            Self::Remove { id } => {
                api.delete(&["guardian", "exemptions", &id]).send().await?;
                out.done("Removed the exemption.")
            }
            Self::Reviewer { model, off } => reviewer(api, model, off, out).await,
        }
    }
}

async fn marks(api: &Api, out: Printer) -> Result<()> {
    let mut marks: Vec<Value> = api.get(&["guardian", "marks"]).list().await?;
    marks.retain(|mark| api.named_agent.as_ref().is_none_or(|agent| mark["agent"] == **agent));
    for mark in marks.iter_mut().filter(|_| !out.json) {
        let names: Vec<_> = mark["read"].as_array().into_iter().flatten().map(source_name).collect();
        mark["sources"] = names.join(", ").into();
    }
    out.table(marks, &["id", "member", "agent", "read_at", "sources"])
}

async fn clear(api: &Api, id: Option<String>, out: Printer) -> Result<()> {
    let id = match id {
        Some(id) => id,
        None => {
            let agent: Value = api.get(&["agents", &api.agent().await?]).json().await?;
            let marks: Vec<Value> = api.get(&["guardian", "marks"]).list().await?;
            let own = marks.iter().find(|mark| mark["kind"] == "home" && mark["agent"] == agent["name"]);
            match own.and_then(|mark| mark["id"].as_str()) {
                Some(id) => id.to_owned(),
                None => return out.done("Your box has no mark."),
            }
        }
    };
    api.delete(&["guardian", "marks", &id]).send().await?;
    out.done("Cleared the mark. What the box has read is still in its files and conversations.")
}

async fn reviewer(api: &Api, model: Option<String>, off: bool, out: Printer) -> Result<()> {
    let path = ["guardian", "reviewer"];
    let call =
        if off || model.is_some() { api.put(&path).body(json!({"model": model})) } else { api.get(&path) };
    let chosen: Value = call.json().await?;
    let models: Vec<Value> = api.get(&["models"]).list().await?;
    let name = models.iter().find(|it| it["id"] == chosen["model"]).and_then(|it| it["name"].as_str());
    out.result(&chosen, name.unwrap_or("No model reviews unless you ask."))
}
