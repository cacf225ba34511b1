//! `box`, `usage` and `overview`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::api::Api;
use super::checkpoints;
use super::input::Confirmation;
use super::output::{Printer, cell, remark};

/// The most that the server takes in one request.
const BOXES_IN_A_REQUEST: usize = 200;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List your boxes, with what they use
    List {
        /// List the whole team's (for admins)
        #[arg(long)]
        all: bool,
        /// Only those that run
        #[arg(long)]
        running: bool,
    },
    /// Freeze your box with its processes kept. Its next use wakes it
    Hibernate(Chosen),
    /// Stop your box, and return once it has stopped. Its home stays
    Stop(Chosen),
    /// Stop your box and start it again, with its agent's present limits
    Restart(Chosen),
    /// Delete all files in your box. Conversations, memory, rooms and checkpoints stay
    Reset {
        #[command(flatten)]
        chosen: Chosen,
        /// Keep the home, and delete only what root has installed or changed outside it
        #[arg(long)]
        system: bool,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    #[command(flatten)]
    Checkpoints(checkpoints::Command),
}

#[derive(Args)]
pub(crate) struct Chosen {
    /// Other boxes, by their ids in `box list`
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// The whole team's, or with --agent all of that agent's (for admins)
    #[arg(long, conflicts_with = "ids")]
    all: bool,
}

#[derive(Args)]
pub(crate) struct Usage {
    /// How far to look back
    #[arg(long, default_value_t = 30)]
    days: u32,
    /// Show the whole team's (for admins)
    #[arg(long)]
    all: bool,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::List { all, running } => out.table(
                list(api, all, running.then_some("running")).await?,
                &[
                    "id",
                    "member",
                    "agent",
                    "state",
                    "busy",
                    "started_at",
                    "cpu_seconds",
                    "memory_bytes",
                    "disk_bytes",
                ],
            ),
            Self::Hibernate(Chosen { ids, all: false }) if ids.is_empty() => {
                let agent = api.agent().await?;
                let reply: Value = api.post(&["agents", &agent, "hibernate"]).patiently().json().await?;
                remark(match (reply["state"] == "hibernated", reply["stopped_instead"] == true) {
                    (true, _) => "The box hibernates. Its next use wakes it.",
                    (false, true) => {
                        "The box cannot be frozen on this server, so it has stopped. Its home stays."
                    }
                    (false, false) => "The box is stopped, and stays so until it is needed.",
                });
                out.result(&reply, "")
            }
            Self::Hibernate(chosen) => {
                act(api, out, "hibernate", "Hibernated", chosen.ids(api, true).await?).await
            }
            Self::Stop(Chosen { ids, all: false }) if ids.is_empty() => {
                api.post(&["agents", &api.agent().await?, "stop"]).send().await?;
                out.done("The box has stopped.")
            }
            Self::Stop(chosen) => act(api, out, "stop", "Stopped", chosen.ids(api, true).await?).await,
            Self::Restart(chosen) => {
                act(api, out, "restart", "Restarted", chosen.ids(api, true).await?).await
            }
            Self::Checkpoints(command) => command.run(api, out).await,
            Self::Reset { chosen, system, confirmation } => {
                let (action, files) = if system {
                    ("reset_system", "all changes outside the home")
                } else {
                    ("reset", "all files")
                };
                let (is_own, is_all) = (chosen.ids.is_empty() && !chosen.all, chosen.all);
                let ids = chosen.ids(api, false).await?;
                if is_all {
                    confirmation
                        .insist(&format!("Delete {files} in the whole team's {}?", count(ids.len())))?;
                } else {
                    let which = if is_own { "your box".to_owned() } else { ids.join(", ") };
                    confirmation.ask(&format!("Delete {files} in {which}?"))?;
                }
                act(api, out, action, "Reset", ids).await
            }
        }
    }
}

impl Chosen {
    async fn ids(self, api: &Api, unless_stopped: bool) -> Result<Vec<String>> {
        if !self.ids.is_empty() {
            return Ok(self.ids);
        }
        let mut boxes = list(api, self.all, None).await?;
        boxes.retain(|item| item["kind"] != "rooms" && !(unless_stopped && item["state"] == "stopped"));
        if !self.all {
            let agent = api.agent().await?;
            boxes.retain(|item| cell(item, "agent").eq_ignore_ascii_case(&agent));
        }
        Ok(boxes.iter().map(|item| cell(item, "id")).collect())
    }
}

async fn list(api: &Api, all: bool, state: Option<&str>) -> Result<Vec<Value>> {
    let call = api.get(&["boxes"]).query("all", all).query_if("state", state);
    let mut boxes: Vec<Value> = call.list().await?;
    boxes.retain(|item| {
        api.named_agent.as_ref().is_none_or(|agent| cell(item, "agent").eq_ignore_ascii_case(agent))
    });
    Ok(boxes)
}

async fn act(api: &Api, out: Printer, action: &str, done: &str, ids: Vec<String>) -> Result<()> {
    let mut outcomes = Vec::new();
    for batch in ids.chunks(BOXES_IN_A_REQUEST) {
        let body = json!({"action": action, "boxes": batch});
        let reply: Value = api.post(&["box-actions"]).body(body).patiently().json().await?;
        outcomes.extend(reply["items"].as_array().cloned().unwrap_or_default());
    }
    let failed: Vec<_> = outcomes.iter().filter(|outcome| !outcome["failure"].is_null()).collect();
    failed
        .iter()
        .for_each(|outcome| remark(&format!("{}: {}", cell(outcome, "id"), cell(outcome, "failure"))));
    let [skipped, unfrozen] =
        ["skipped", "stopped_instead"].map(|mark| outcomes.iter().filter(|it| it[mark] == true).count());
    remark(&format!("{done} {}.", count(outcomes.len() - failed.len() - skipped - unfrozen)));
    if unfrozen > 0 {
        remark(&format!("Stopped {} that cannot be frozen on this server.", count(unfrozen)));
    }
    if skipped > 0 {
        remark(&format!("Left {} stopped. A box starts when it is needed.", count(skipped)));
    }
    out.result(&json!(outcomes), "")?;
    ensure!(failed.is_empty(), "It failed for {}. See why above.", count(failed.len()));
    Ok(())
}

fn count(boxes: usize) -> String {
    if boxes == 1 { "1 box".to_owned() } else { format!("{boxes} boxes") }
}

pub(super) async fn overview(api: &Api, out: Printer) -> Result<()> {
    let mut overview: Value = api.get(&["overview"]).json().await?;
    if !out.json {
        for period in ["today", "last_30_days"] {
            let (tokens, cost) = (cell(&overview[period], "tokens"), overview[period]["cost"].as_f64());
            overview[period] = format!("{tokens} tokens, ${:.2}", cost.unwrap_or_default()).into();
        }
        overview["free_disk_bytes"] = overview["disk"]["free_bytes"].clone();
    }
    let people = ["members", "invited", "agents"];
    let boxes = ["boxes", "running_boxes", "hibernated_boxes", "memory_bytes", "running_turns"];
    out.record(
        &overview,
        &[&people[..], &boxes, &["today", "last_30_days", "free_disk_bytes", "trouble"]].concat(),
    )
}

impl Usage {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let usage: Value = api.get(&["usage"]).query("days", self.days).query("all", self.all).json().await?;
        let days = usage["items"].as_array().cloned().unwrap_or_default();
        out.table(
            days,
            &["day", "member", "model", "calls", "input_tokens", "output_tokens", "cost", "estimated"],
        )
    }
}
