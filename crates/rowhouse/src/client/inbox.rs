//! `inbox` and `remind`.

use std::collections::HashSet;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use futures::StreamExt;
use serde_json::{Value, json};

use super::api::Api;
use super::output::{Printer, cell, remark};

/// The most ids that the API marks as read at once.
const READ_AT_ONCE: usize = 200;

#[derive(Args)]
pub(crate) struct Inbox {
    #[command(subcommand)]
    command: Option<Command>,
    /// List the reminders that are not due yet, and what you have snoozed
    #[arg(long, conflicts_with = "handled")]
    waiting: bool,
    /// List what is done, decided or expired
    #[arg(long)]
    handled: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Show an item whole, and mark it as read
    Show { id: String },
    /// Mark an item as done, or cancel a reminder that is not due yet
    Done { id: String },
    /// Put an item away until a later time
    Snooze {
        id: String,
        /// In your time zone, such as "in 2h" or 2027-01-08T09:00
        #[arg(default_value = "in 1h")]
        until: String,
    },
    /// Approve a request, once
    Approve { id: String },
    /// Refuse a request
    Refuse { id: String },
    /// Mark all open items as read
    Read,
    /// Print the open items, and then each that opens
    Watch,
}

#[derive(Args)]
pub(crate) struct Remind {
    /// In your time zone, such as "in 20m" or 2027-01-08T09:00
    when: String,
    /// What to remind you of
    #[arg(required = true)]
    text: Vec<String>,
}

impl Inbox {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let (id, action) = match self.command {
            None if self.waiting => {
                return list(api, out, "waiting", &["id", "kind", "due_at", "title"]).await;
            }
            None if self.handled => {
                return list(api, out, "handled", &["id", "kind", "state", "changed_at", "title"]).await;
            }
            None => return list(api, out, "open", &["id", "kind", "unread", "changed_at", "title"]).await,
            Some(Command::Show { id }) => return show(api, out, &id).await,
            Some(Command::Read) => return read_all(api, out).await,
            Some(Command::Watch) => return watch(api, out).await,
            Some(Command::Done { id }) => (id, json!({ "action": "done" })),
            Some(Command::Snooze { id, until }) => (id, json!({ "action": "snooze", "until": until })),
            Some(Command::Approve { id }) => (id, json!({ "action": "approve" })),
            Some(Command::Refuse { id }) => (id, json!({ "action": "refuse" })),
        };
        let item: Value = api.post(&["inbox", &id, "action"]).body(action).json().await?;
        remark(&match item["state"].as_str() {
            Some("waiting") => format!("Snoozed until {}.", cell(&item, "due_at")),
            _ => format!("It is {}.", cell(&item, "state")),
        });
        out.result(&item, "")
    }
}

impl Remind {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let reminder = json!({ "text": self.text.join(" "), "at": self.when });
        let item: Value = api.post(&["reminders"]).body(reminder).json().await?;
        remark(&format!("You will be reminded at {}.", cell(&item, "due_at")));
        out.field(&item, "id")
    }
}

async fn items(api: &Api, view: &str) -> Result<Vec<Value>> {
    api.get(&["inbox"]).query("view", view).list().await
}

async fn list(api: &Api, out: Printer, view: &str, columns: &[&str]) -> Result<()> {
    out.table(items(api, view).await?, columns)
}

async fn show(api: &Api, out: Printer, id: &str) -> Result<()> {
    let item: Value = api.get(&["inbox", id]).json().await?;
    let fields = [
        "title",
        "kind",
        "state",
        "changed_at",
        "due_at",
        "team",
        "agent",
        "conversation",
        "approval",
        "workflow_run",
    ];
    out.record(&item, &fields.into_iter().filter(|field| !item[field].is_null()).collect::<Vec<_>>())?;
    if let Some(body) = item["body"].as_str().filter(|body| !body.is_empty() && !out.json) {
        // An agent may have written it, so no line of it can pass for one of the fields.
        out.result(&item, &body.lines().map(|line| format!("│ {line}")).collect::<Vec<_>>().join("\n"))?;
    }
    mark_read(api, &[item]).await
}

async fn read_all(api: &Api, out: Printer) -> Result<()> {
    mark_read(api, &items(api, "open").await?).await?;
    out.done("All are read.")
}

async fn mark_read(api: &Api, items: &[Value]) -> Result<()> {
    let unread: Vec<_> = items.iter().filter(|item| item["unread"] == true).map(|item| &item["id"]).collect();
    for ids in unread.chunks(READ_AT_ONCE) {
        api.post(&["inbox", "read"]).body(json!({ "items": ids })).send().await?;
    }
    Ok(())
}

async fn watch(api: &Api, out: Printer) -> Result<()> {
    // With its time, as an item that was snoozed opens again.
    let opening = |item: &Value| format!("{} {}", item["id"], item["changed_at"]);
    let (mut changes, mut shown) = (api.get(&["inbox", "socket"]).socket().await?, HashSet::new());
    while let Some(Ok(message)) = changes.next().await {
        if !message.is_text() {
            continue;
        }
        let open = items(api, "open").await?;
        for item in open.iter().rev().filter(|item| !shown.contains(&opening(item))) {
            out.result(
                item,
                &["id", "changed_at", "kind", "title"].map(|field| cell(item, field)).join("  "),
            )?;
        }
        shown = open.iter().map(opening).collect();
    }
    bail!("The connection to {} has ended. Run the command again.", api.server())
}
