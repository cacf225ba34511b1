//! `build` and `commission`.

use std::fmt::Write;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::api::Api;
use super::held::Holding;
use super::input::{self, Confirmation};
use super::output::{Printer, one_line, remark, revealed};
use super::schedules::adopt_local_zone;
use super::workflows::plans;

const POLL: Duration = Duration::from_millis(300);

#[derive(Args)]
pub(crate) struct Build {
    /// Take over from this conversation
    #[arg(long, short, value_name = "ID")]
    conversation: Option<String>,
    #[command(flatten)]
    words: Words,
}

#[derive(Args)]
pub(crate) struct Words {
    #[command(flatten)]
    holding: Holding,
    /// In your own words
    #[arg(required = true)]
    text: Vec<String>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List what you have asked the Builder for
    List,
    /// Print its cases, its last draft with the results, and the rights that it asks for
    Show { id: String },
    /// Wait until it needs you
    Follow { id: String },
    /// Answer the Builder's question
    Answer {
        id: String,
        #[command(flatten)]
        words: Words,
    },
    /// Ask for changes, which opens the cases again and starts the tries anew
    Revise {
        id: String,
        #[command(flatten)]
        words: Words,
    },
    /// Activate what the Builder proposes
    Approve {
        id: String,
        /// Only if the proposal is still the one that `show` gave this digest for
        #[arg(long)]
        digest: Option<String>,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// Stop the Builder, or decline its proposal
    Cancel { id: String },
    /// Delete it and the Builder's conversation. What you have approved stays
    Delete {
        id: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

impl Build {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let body = match self.conversation {
            Some(conversation) => json!({ "conversation": conversation }),
            None => json!({ "agent": api.agent().await? }),
        };
        // A token that can only chat may not set it, and the proposal names the zone that it goes by.
        adopt_local_zone(api).await.ok();
        let made = self.words.send(api, &["commissions"], body).await?;
        remark(&format!("commission {}", text(&made["id"])));
        follow(api, out, text(&made["id"])).await
    }
}

impl Words {
    async fn send(self, api: &Api, path: &[&str], mut body: Value) -> Result<Value> {
        body["text"] = self.text.join(" ").into();
        self.holding.send(api, || api.post(path), body).await
    }
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::List => {
                out.table(api.get(&["commissions"]).list().await?, &["id", "state", "changed_at", "request"])
            }
            Self::Show { id } => {
                let details = details(api, &id).await?;
                out.result(&details, &described(&details))
            }
            Self::Follow { id } => follow(api, out, &id).await,
            Self::Answer { id, words } => {
                answer(api, &details(api, &id).await?, words).await?;
                follow(api, out, &id).await
            }
            Self::Revise { id, words } => {
                words.send(api, &["commissions", &id, "revisions"], json!({})).await?;
                follow(api, out, &id).await
            }
            Self::Approve { id, digest, confirmation } => {
                let details = details(api, &id).await?;
                if details["commission"]["state"] == "proposed" {
                    remark(&described(&details));
                    confirmation.insist("Approve it?")?;
                }
                approve(api, out, &id, digest.as_deref().unwrap_or(text(&details["proposal"]["digest"])))
                    .await
            }
            Self::Cancel { id } => {
                api.post(&["commissions", &id, "cancel"]).send().await?;
                out.done("Cancelled the commission. Nothing of it runs.")
            }
            Self::Delete { id, confirmation } => {
                confirmation.ask("Delete the commission and the Builder's conversation?")?;
                api.delete(&["commissions", &id]).send().await?;
                out.done("Deleted the commission.")
            }
        }
    }
}

async fn details(api: &Api, id: &str) -> Result<Value> {
    api.get(&["commissions", id]).json().await
}

async fn answer(api: &Api, details: &Value, words: Words) -> Result<()> {
    let commission = &details["commission"];
    ensure!(
        commission["state"] == "working",
        "The Builder is not at work. Use `rowhouse commission revise`."
    );
    let conversation =
        commission["conversation"].as_str().context("The Builder has not started. Try again.")?;
    words.send(api, &["conversations", conversation, "messages"], json!({})).await.map(drop)
}

async fn approve(api: &Api, out: Printer, id: &str, digest: &str) -> Result<()> {
    let approved =
        api.post(&["commissions", id, "approval"]).body(json!({ "digest": digest })).json().await?;
    remark("Approved. It is active.");
    out.result(&approved, "")
}

/// A person is asked what the Builder asks. A script is left at that point, and told how to go on.
async fn follow(api: &Api, out: Printer, id: &str) -> Result<()> {
    let is_person = io::stdin().is_terminal() && !out.json;
    loop {
        let details = until_needed(api, id).await?;
        let commission = &details["commission"];
        let asks = commission["question"].as_str().map(revealed);
        out.result(&details, &asks.unwrap_or_else(|| described(&details)))?;
        match text(&commission["state"]) {
            "working" => {
                let line = if is_person { input::line("Your answer: ")? } else { String::new() };
                if line.is_empty() {
                    remark(&format!("To answer: rowhouse commission answer {id} TEXT"));
                    return Ok(());
                }
                answer(api, &details, Words { holding: Holding::default(), text: vec![line] }).await?;
            }
            "proposed" if is_person && Confirmation::default().ask("Approve it?").is_ok() => {
                return approve(api, out, id, text(&details["proposal"]["digest"])).await;
            }
            "proposed" => {
                remark(&format!("Nothing runs yet. To approve: rowhouse commission approve {id}"));
                return Ok(());
            }
            "stuck" => bail!("The Builder is stuck. To go on: rowhouse commission revise {id} TEXT"),
            "cancelled" => bail!("The commission was cancelled. Ask anew with `rowhouse build`."),
            _ => return Ok(()),
        }
    }
}

async fn until_needed(api: &Api, id: &str) -> Result<Value> {
    let mut told = String::new();
    loop {
        let details = details(api, id).await?;
        let (commission, tries) = (&details["commission"], items(&details["drafts"]).count());
        let progress = match text(&commission["state"]) {
            "working" if commission["question"].is_null() => "The Builder is at work.".to_owned(),
            "testing" => format!("The Evaluator tests draft {tries} of at most {}.", details["most_drafts"]),
            _ => return Ok(details),
        };
        if progress != told {
            remark(&progress);
            told = progress;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// The rights come last, next to the question. All that the Builder wrote is indented, so it cannot pose as them.
fn described(details: &Value) -> String {
    let (commission, proposal, mut shown) = (&details["commission"], &details["proposal"], String::new());
    let mut part = |heading: &str, body: &str| {
        if !body.is_empty() {
            _ = writeln!(shown, "{heading}:\n    {}", revealed(body.trim_end()).replace('\n', "\n    "));
        }
    };
    let asker = if commission["by_agent"] == true { "Your agent asked" } else { "You asked" };
    part(asker, text(&commission["request"]));
    part("State", &format!("{} {}", text(&commission["state"]), text(&commission["cause"])));
    part("The Builder asks", text(&commission["question"]));
    part("Cases", text(&details["cases"]));
    if details["rewrites"] != 0 {
        part("Warning", "The Builder tried to change the cases after its first draft, and was refused.");
    }
    if let Some(draft) = items(&details["drafts"]).last() {
        part(&format!("Draft {} ({})", draft["number"], text(&draft["kind"])), text(&draft["text"]));
        part("In the Builder's words", text(&draft["summary"]));
        part("Results", &lines(items(&draft["report"]["results"]).map(result_line)));
    }
    part("What it does", &lines(items(&proposal["outline"]).map(|line| text(line).to_owned())));
    if proposal["rights"].is_object() {
        part("All the rights that it gets", &plans::rights(&proposal["rights"]).join("\n"));
    }
    part("It replaces", text(&proposal["replaces"]));
    part("It cannot be approved now", text(&proposal["obstacle"]));
    part("Digest", text(&proposal["digest"]));
    shown.trim_end().to_owned()
}

fn result_line(result: &Value) -> String {
    let is_judged = items(&result["checks"]).any(|check| !check["judged_by"].is_null());
    let failed = items(&result["checks"]).filter(|check| check["passed"] == false);
    let why: String = failed.map(|check| ["; expected: ", text(&check["expected"])].concat()).collect();
    let judged = if is_judged { " (judged by a model)" } else { "" };
    one_line(&format!("{}: {}{judged}{why}", text(&result["verdict"]), text(&result["name"])))
}

fn lines(all: impl Iterator<Item = String>) -> String {
    all.collect::<Vec<_>>().join("\n")
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
