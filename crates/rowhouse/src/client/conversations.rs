//! `conversation`.

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::{Value, json};

use super::api::Api;
use super::audit::export;
use super::chat::{Style, View};
use super::held::Holding;
use super::output::Printer;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List your conversations: the pinned ones, then the most recent
    List {
        /// List the archived ones instead
        #[arg(long)]
        archived: bool,
    },
    /// Find messages and titles that have all of some words, the best match first
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        /// The most matches to show
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
    },
    /// Print a conversation. It does not wake your box
    Show { id: String },
    /// Write a conversation to stdout as Markdown, or with --json as JSON
    Export { id: String },
    /// Send a message again in a new branch, and print the branch's id. The original stays as it is
    Retry {
        id: String,
        /// The message's `seq` [default: your last message]
        #[arg(long, value_name = "N")]
        seq: Option<u64>,
        #[command(flatten)]
        holding: Holding,
        /// What to say in its place
        message: Vec<String>,
    },
    /// Give a conversation a title of your own
    Rename { id: String, title: String },
    /// Keep a conversation at the top of the list
    Pin { id: String },
    /// Let it take its place by time again
    Unpin { id: String },
    /// Take a conversation off the list. A search still finds it
    Archive { id: String },
    /// Put it back on the list
    Unarchive { id: String },
    /// Delete a conversation
    Delete { id: String },
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let change = async |id: &str, change: Value, done: &str| {
            let changed = api.patch(&["conversations", id]).body(change).json().await?;
            if out.json { out.result(&changed, "") } else { out.done(done) }
        };
        match self {
            Self::List { archived } => {
                let mut all: Vec<Value> =
                    api.get(&["conversations"]).query("archived", archived).list().await?;
                all.retain(|item| api.named_agent.as_ref().is_none_or(|agent| item["agent"] == **agent));
                out.table(all, &["id", "agent", "running", "pinned", "updated_at", "title"])
            }
            Self::Search { words, limit } => search(api, out, &words.join(" "), limit).await,
            Self::Show { id } => {
                let events = api.get(&["conversations", &id, "events"]);
                if out.json {
                    return out.result(&events.list::<Value>().await?.into(), "");
                }
                let mut view = View::new(Style::Transcript);
                events.list().await?.into_iter().try_for_each(|event| view.show(event))
            }
            Self::Export { id } => {
                let format = if out.json { "json" } else { "markdown" };
                export(api, api.get(&["conversations", &id, "export"]).query("format", format)).await
            }
            Self::Retry { id, seq, holding, message } => {
                let seq = match seq {
                    Some(seq) => seq,
                    None => last_message(api, &id).await?,
                };
                let body = json!({"seq": seq, "text": (!message.is_empty()).then(|| message.join(" "))});
                let call = || api.post(&["conversations", &id, "branches"]);
                out.field(&holding.send(api, call, body).await?, "id")
            }
            Self::Rename { id, title } => {
                change(&id, json!({"title": title}), "Renamed the conversation.").await
            }
            Self::Pin { id } => change(&id, json!({"pinned": true}), "Pinned the conversation.").await,
            Self::Unpin { id } => change(&id, json!({"pinned": false}), "Unpinned the conversation.").await,
            Self::Archive { id } => {
                change(&id, json!({"archived": true}), "Archived the conversation.").await
            }
            Self::Unarchive { id } => {
                change(&id, json!({"archived": false}), "It is on the list again.").await
            }
            Self::Delete { id } => {
                api.delete(&["conversations", &id]).send().await?;
                out.done("Deleted the conversation.")
            }
        }
    }
}

async fn search(api: &Api, out: Printer, words: &str, limit: usize) -> Result<()> {
    let call =
        api.get(&["conversations", "search"]).query("q", words).query_if("agent", api.named_agent.as_ref());
    let matches: Vec<Value> = call.first(Some(limit)).await?;
    let row = |found: Value| {
        let stretches = found["snippet"].as_array().into_iter().flatten();
        let text: String = stretches.filter_map(|stretch| stretch["text"].as_str()).collect();
        json!({"id": found["conversation"]["id"], "seq": found["seq"], "title": found["conversation"]["title"], "text": text})
    };
    let rows = if out.json { matches } else { matches.into_iter().map(row).collect() };
    out.table(rows, &["id", "seq", "title", "text"])
}

async fn last_message(api: &Api, id: &str) -> Result<u64> {
    let events: Vec<Value> = api.get(&["conversations", id, "events"]).list().await?;
    let seq = events.iter().rfind(|event| event["type"] == "user").and_then(|event| event["seq"].as_u64());
    seq.context("That conversation has no message yet. Send one with `rowhouse chat --conversation ID`.")
}
