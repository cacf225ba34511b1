//! `optimize` and `proposal`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::api::Api;
use super::operations;
use super::output::{Printer, cell, remark, revealed};

#[derive(Args)]
pub(crate) struct Optimize {
    /// Review nothing now, and turn the weekly review on or off
    #[arg(long, value_parser = ["on", "off"])]
    weekly: Option<String>,
    /// Review nothing now, and show when the last and the next review are
    #[arg(long, conflicts_with = "weekly")]
    status: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the open proposals
    List {
        /// Also those that are decided, and the models that were tried and rejected
        #[arg(long)]
        all: bool,
    },
    /// Print a proposal's evidence and its exact change
    Show { id: String },
    /// Make a proposal's change
    Accept { id: String },
    /// Turn a proposal down. It is not made again
    Dismiss { id: String },
    /// Take an accepted proposal's change back
    Undo { id: String },
}

impl Optimize {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let call = match self.weekly {
            Some(weekly) => api.put(&["optimizer"]).body(json!({ "weekly": weekly == "on" })),
            None if self.status => api.get(&["optimizer"]),
            None => {
                let operation = api.post(&["optimizer", "reviews"]).json().await?;
                let ended = operations::follow(api, operation).await?;
                remark(&cell(&ended, "summary"));
                if ended["result"]["untried"] != 0 {
                    remark(&format!("Read it with `rowhouse operation watch {}`.", cell(&ended, "id")));
                }
                let mut all: Vec<Value> = api.get(&["proposals"]).list().await?;
                all.retain(|it| it["state"] == "open" || it["state"] == "rejected");
                return if all.is_empty() { out.result(&json!([]), "") } else { table(out, all) };
            }
        };
        out.record(&call.json().await?, &["weekly", "next_at", "last_at"])
    }
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let (id, action) = match self {
            Self::List { all } => {
                return table(
                    out,
                    api.get(&["proposals"]).query_if("state", (!all).then_some("open")).list().await?,
                );
            }
            Self::Show { id } => {
                let proposal: Value = api.get(&["proposals", &id]).json().await?;
                return out.result(&proposal, &spelled_out(&proposal));
            }
            Self::Accept { id } => (id, "accept"),
            Self::Dismiss { id } => (id, "dismiss"),
            Self::Undo { id } => (id, "undo"),
        };
        let call = api.post(&["proposals", &id, "decision"]).body(json!({ "action": action }));
        let proposal: Value = call.json().await?;
        remark(&match action {
            "accept" => format!("Accepted. To take it back: rowhouse proposal undo {id}"),
            _ => format!("It is {}, and will not be proposed again.", cell(&proposal, "state")),
        });
        out.result(&proposal, "")
    }
}

fn table(out: Printer, proposals: Vec<Value>) -> Result<()> {
    out.table(proposals, &["id", "state", "kind", "title"])
}

fn spelled_out(proposal: &Value) -> String {
    let each = |field| proposal[field].as_array().into_iter().flatten();
    // Each line has its mark, so that a text cannot pass for a part of the proposal.
    let marked = |mark: &str, text: &Value| -> Vec<String> {
        revealed(text.as_str().unwrap_or_default()).lines().map(|line| format!("{mark} {line}")).collect()
    };
    let mut lines = vec![format!("{} ({})", revealed(&cell(proposal, "title")), cell(proposal, "state"))];
    lines.push("\nEvidence".into());
    lines.extend(each("evidence").flat_map(|sentence| marked(" ", sentence)));
    lines.extend(
        each("links").map(|link| format!("  {}: {}", revealed(&cell(link, "label")), cell(link, "page"))),
    );
    if proposal["change"] != "" {
        lines.push("\nChange".into());
        lines.extend(marked(" ", &proposal["change"]));
    }
    for text in each("texts") {
        lines.push(format!("\n{}", revealed(&cell(text, "label"))));
        if text["before"] == text["after"] {
            lines.extend(marked(" ", &text["after"]));
        } else {
            lines.extend([marked("-", &text["before"]), marked("+", &text["after"])].concat());
        }
    }
    lines.join("\n")
}
