//! `audit` and `key`.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use jiff::Timestamp;
use serde_json::Value;

use super::api::{Api, Call};
use super::output::{self, Printer, cell, harmless, remark};
use super::times;

#[derive(Args)]
pub(crate) struct Audit {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: List,
}

#[derive(Subcommand)]
enum Command {
    /// List what happened, newest first. `audit` alone does the same
    List(List),
    /// Write the log to stdout, for a spreadsheet or another program
    Export {
        /// CSV, or a JSON object a line [default: csv, or jsonl with --json]
        #[arg(long, value_parser = ["csv", "jsonl"])]
        format: Option<String>,
        #[command(flatten)]
        filter: Filter,
    },
    /// Check that no row was changed, moved or removed. Exits 0 only if all is well
    Verify,
}

#[derive(Args, Default, PartialEq)]
struct List {
    #[command(flatten)]
    filter: Filter,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Args, Default, PartialEq)]
struct Filter {
    /// Only what holds this text
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only actions that start so, such as `secret.`
    #[arg(long)]
    action: Option<String>,
    /// Only what this member did
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// From this time on: a date, a time, or how long ago, such as 24h
    #[arg(long, value_name = "TIME", value_parser = times::moment)]
    since: Option<Timestamp>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = times::moment)]
    until: Option<Timestamp>,
}

#[derive(Subcommand)]
pub(crate) enum KeyCommand {
    /// Make a new master key, and seal every stored secret with it (for the operator)
    Rotate,
}

impl Audit {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        // Left to clap, this rule would also refuse global options, as in `audit --json verify`.
        ensure!(
            self.command.is_none() || self.list == List::default(),
            "A filter stands before the subcommand. Put it after `list` or `export`."
        );
        match self.command.unwrap_or(Command::List(self.list)) {
            Command::List(List { filter, limit }) => out.table(
                filter.apply(api.get(&["audit"])).first(limit).await?,
                &["at", "actor", "action", "subject", "detail"],
            ),
            Command::Export { format, filter } => {
                let format = format.as_deref().unwrap_or(if out.json { "jsonl" } else { "csv" });
                export(api, filter.apply(api.get(&["audit", "export"])).query("format", format)).await
            }
            Command::Verify => verify(api, out).await,
        }
    }
}

impl Filter {
    fn apply(self, call: Call<'_>) -> Call<'_> {
        call.query_if("q", self.search)
            .query_if("action", self.action)
            .query_if("actor", self.actor)
            .query_if("since", self.since)
            .query_if("until", self.until)
    }
}

/// A file gets the server's very bytes. An export quotes boxes, so a terminal gets them made harmless.
pub(super) async fn export(api: &Api, call: Call<'_>) -> Result<()> {
    let (mut response, mut line) = (call.stream().await?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(|error| api.unreachable(error))? {
        if io::stdout().is_terminal() {
            // Whole lines only, as a chunk may end inside a character.
            line.extend(chunk);
            let end = line.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
            output::print(&harmless(&String::from_utf8_lossy(line.drain(..end).as_slice())))?;
        } else {
            output::write(io::stdout(), &chunk)?;
        }
    }
    output::print(&harmless(&String::from_utf8_lossy(&line)))
}

async fn verify(api: &Api, out: Printer) -> Result<()> {
    let result: Value = api.post(&["audit", "verification"]).patiently().json().await?;
    if result["ok"] == true {
        return out.result(&result, &format!("The audit log is whole: {} rows.", cell(&result, "rows")));
    }
    out.result(&result, "")?;
    bail!("{} {}", cell(&result["problem"], "cause"), cell(&result["problem"], "remedy"))
}

impl KeyCommand {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let rotation: Value = api.post(&["key-rotations"]).patiently().json().await?;
        remark(&format!("The master key is new. Values sealed again: {}.", cell(&rotation, "resealed")));
        if let Some(unreadable @ 1..) = rotation["unreadable"].as_u64() {
            remark(&format!("Values that no key could open: {unreadable}. They must be entered again."));
        }
        out.result(&rotation, "")
    }
}
