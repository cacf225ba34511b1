//! `operation`, and how other commands wait for the one that they have begun.

use std::collections::VecDeque;
use std::convert::Infallible;

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use serde::Deserialize;
use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};

use super::api::Api;
use super::output::{Printer, cell, one_line, remark};
use super::sse::Follower;
use crate::meter::{Meter, mib};

/// The last lines of the log, which a command that hid them prints if the work fails.
const LINES_ON_FAILURE: usize = 15;

/// Of a line in the meter, which can only rewrite what has not wrapped.
const METER_CHARS: usize = 76;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List operations, the latest first
    List {
        /// Only those that still run
        #[arg(long)]
        running: bool,
        /// At most so many
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Print how far an operation is, or how it ended
    Show { id: String },
    /// Print an operation's steps and log until it ends, and fail if it does. Ctrl-C leaves it running
    Watch { id: String },
    /// Stop an operation, and wait until it has
    Cancel { id: String },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Frame {
    Step { seq: u64, text: String },
    Log { seq: u64, text: String },
    Operation { operation: Value },
}

/// How much is printed while an operation runs.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Nothing,
    Steps,
    Log,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::List { running, limit } => {
                let call = api.get(&["operations"]).query_if("agent", api.named_agent.as_ref());
                let all = call.query_if("state", running.then_some("running")).first(Some(limit)).await?;
                out.table(all, &["id", "kind", "subject", "agent", "state", "started_at"])
            }
            Self::Show { id } => show(out, api.get(&["operations", &id]).json().await?),
            Self::Watch { id } => {
                let ended = succeeded(watch(api, &id, Detail::Log).await?)?;
                out.field(&ended, "summary")
            }
            Self::Cancel { id } => {
                api.post(&["operations", &id, "cancel"]).send().await?;
                let ended = watch(api, &id, Detail::Nothing).await?;
                if ended["state"] != "cancelled" {
                    bail!(
                        "The operation ended before it could be cancelled. See `rowhouse operation show {id}`."
                    );
                }
                remark("Cancelled the operation.");
                out.result(&ended, "")
            }
        }
    }
}

/// Shows on stderr how far an operation is that the command has begun, and gives it once it has succeeded.
/// Ctrl-C cancels it, and a second one leaves it to itself.
pub(super) async fn follow(api: &Api, operation: Value) -> Result<Value> {
    let id = operation["id"]
        .as_str()
        .context("The server named no operation. Check that it is of this version.")?;
    let ended = tokio::select! {
        biased;
        Err(error) = cancel_on_interrupt(api, id) => Err(error),
        ended = watch(api, id, Detail::Steps) => ended,
    };
    succeeded(
        ended.with_context(|| {
            format!("The operation may still run, as `rowhouse operation watch {id}` shows")
        })?,
    )
}

async fn cancel_on_interrupt(api: &Api, id: &str) -> Result<Infallible> {
    let mut interrupts = signal(SignalKind::interrupt())?;
    interrupts.recv().await;
    match api.post(&["operations", id, "cancel"]).briefly().send().await {
        Ok(_) => remark("\nCancelling. Press Ctrl-C again not to wait."),
        Err(error) => remark(&format!("\n{error} Or press Ctrl-C again, and it goes on without you.")),
    }
    interrupts.recv().await;
    bail!("You stopped waiting.")
}

/// Gives the operation once it has ended, in whichever way.
async fn watch(api: &Api, id: &str, detail: Detail) -> Result<Value> {
    let mut frames = Follower::new(api, ["operations", id, "events"], 0);
    let (mut meter, mut hidden) = (Meter::new(), VecDeque::new());
    loop {
        match frames.next().await? {
            Some(Frame::Log { seq, text }) if detail != Detail::Log => {
                frames.last_seq = seq;
                hidden.truncate(LINES_ON_FAILURE - 1);
                hidden.push_front(format!("  {}", one_line(&text)));
            }
            Some(Frame::Log { seq, text }) => {
                frames.last_seq = seq;
                meter.clear();
                remark(&format!("  {text}"));
            }
            Some(Frame::Step { seq, text }) => {
                frames.last_seq = seq;
                hidden.clear();
                if detail != Detail::Nothing {
                    meter.clear();
                    remark(&text);
                }
            }
            Some(Frame::Operation { operation }) if operation["state"] != "running" => {
                meter.clear();
                if detail == Detail::Steps && operation["state"] == "failed" {
                    hidden.iter().rev().for_each(|line| remark(line));
                }
                return Ok(operation);
            }
            Some(Frame::Operation { operation }) if detail != Detail::Nothing => {
                let line = amount(&operation).map(|amount| format!("  {amount}")).or(hidden.front().cloned());
                if let Some(line) = line {
                    meter.show(|| line.chars().take(METER_CHARS).collect());
                }
            }
            _ => {}
        }
    }
}

fn amount(operation: &Value) -> Option<String> {
    let done = operation["done_bytes"].as_u64()?;
    Some(match operation["total_bytes"].as_u64().filter(|total| *total > 0) {
        Some(total) => format!("{} of {} ({}%)", mib(done), mib(total), done.saturating_mul(100) / total),
        None => mib(done),
    })
}

fn succeeded(operation: Value) -> Result<Value> {
    if operation["state"] == "succeeded" { Ok(operation) } else { bail!(fault(&operation)) }
}

fn fault(operation: &Value) -> String {
    format!("{} {}", cell(&operation["fault"], "cause"), cell(&operation["fault"], "remedy"))
}

fn show(out: Printer, mut operation: Value) -> Result<()> {
    if out.json {
        return out.result(&operation, "");
    }
    let mut fields = vec!["id", "kind", "subject", "agent", "started_by", "started_at", "state"];
    match operation["state"].as_str() {
        Some("running") => {
            operation["done"] = amount(&operation).into();
            fields.extend(["step", "done", "cancellable"]);
        }
        Some("succeeded") => fields.extend(["ended_at", "summary"]),
        _ => {
            operation["fault"] = fault(&operation).into();
            fields.extend(["ended_at", "step", "fault"]);
        }
    }
    out.record(&operation, &fields)
}
