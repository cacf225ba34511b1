//! Starting, following and answering a workflow's runs.

use std::collections::HashSet;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::Inputs;
use super::plans::items;
use crate::client::api::{Api, fields};
use crate::client::input::Confirmation;
use crate::client::output::{Printer, cell, remark};
use crate::client::sse::Follower;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Start a run, show its steps and print its result. It fails unless the run succeeds
    Run {
        workflow: String,
        #[command(flatten)]
        inputs: Inputs,
        #[command(flatten)]
        following: Following,
    },
    /// List a workflow's runs, the latest first
    History { workflow: String },
    /// Follow a run to its end, as `run` does. Ctrl-C leaves it running
    Watch { run: String },
    /// List a run's steps as they are now
    Steps { run: String },
    /// Print the whole output of a step
    Output { run: String, step: String },
    /// Print the question that a run waits for, and say yes to it
    Approve {
        run: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// Say no to the question that a run waits for
    Refuse { run: String },
    /// Stop a run
    Cancel { run: String },
    /// Go on from the step at which a run ended
    Retry {
        run: String,
        #[command(flatten)]
        following: Following,
    },
}

#[derive(Args)]
pub(crate) struct Following {
    /// Print the run's id, and do not wait for it
    #[arg(long, short)]
    detach: bool,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let get = async |run: &str| api.get(&["workflow-runs", run]).json::<Value>().await;
        let decide = async |run: &str, body: Value, done: &str| {
            let run: Value = api.post(&["workflow-runs", run, "decision"]).body(body).json().await?;
            remark(done);
            out.result(&run, "")
        };
        match self {
            Self::Run { workflow, inputs, following } => {
                let body = fields([json!({"inputs": inputs.into_value()})]);
                let run = api.post(&["workflows", &workflow, "runs"]).body(body).json().await?;
                following.go_on(api, out, &run).await
            }
            Self::History { workflow } => {
                let runs = api.get(&["workflows", &workflow, "runs"]).list().await?;
                out.table(runs, &["id", "due_at", "version", "source", "state", "cause"])
            }
            Self::Watch { run } => watch(api, out, &run).await,
            Self::Steps { run } => {
                let run = get(&run).await?;
                if out.json {
                    return out.result(&run, "");
                }
                remark(&format!("The run of {} is {}.", cell(&run, "workflow"), cell(&run, "state")));
                let columns = ["name", "kind", "state", "tries", "tokens", "cost", "cause"];
                out.table(items(&run["steps"]).cloned().collect(), &columns)
            }
            Self::Output { run, step } => {
                let reply = api.get(&["workflow-runs", &run, "steps", &step, "output"]).send().await?;
                let output = reply.text().await.map_err(|error| api.unreachable(error))?;
                out.result(&json!({"output": output}), output.trim_end_matches('\n'))
            }
            Self::Approve { run, confirmation } => {
                let question = get(&run).await?["question"].take();
                if question.is_null() {
                    bail!("The run waits for no answer. See `rowhouse workflow steps {run}`.");
                }
                remark(&quoted(&question["text"]));
                confirmation.ask("Approve?")?;
                decide(&run, json!({"approve": true, "question": question["id"]}), "Approved.").await
            }
            Self::Refuse { run } => decide(&run, json!({"approve": false}), "Refused.").await,
            Self::Cancel { run } => {
                let run: Value = api.post(&["workflow-runs", &run, "cancel"]).json().await?;
                remark("Cancelled the run.");
                out.result(&run, "")
            }
            Self::Retry { run, following } => {
                following.go_on(api, out, &api.post(&["workflow-runs", &run, "retry"]).json().await?).await
            }
        }
    }
}

impl Following {
    async fn go_on(self, api: &Api, out: Printer, run: &Value) -> Result<()> {
        if self.detach {
            return out.field(run, "id");
        }
        let id = cell(run, "id");
        remark(&format!("Queued the run {id}. Ctrl-C leaves it running."));
        watch(api, out, &id).await
    }
}

async fn watch(api: &Api, out: Printer, id: &str) -> Result<()> {
    let (mut frames, mut told) = (Follower::new(api, ["workflow-runs", id, "stream"], 0), HashSet::new());
    let run = loop {
        let Some(run) = frames.next::<Value>().await? else { continue };
        for line in items(&run["steps"]).filter(|step| step["state"] != "pending").map(progress) {
            if told.insert(line.clone()) {
                remark(&line);
            }
        }
        let question = &run["question"];
        if !question.is_null() && told.insert(cell(question, "id")) {
            remark(&quoted(&question["text"]));
            remark(&format!("Answer in your inbox, or with `rowhouse workflow approve {id}` or `refuse`."));
        }
        if !run["ended_at"].is_null() {
            break run;
        }
    };
    out.result(&run, run["result"].as_str().unwrap_or_default().trim_end_matches('\n'))?;
    if run["state"] != "succeeded" {
        let why = ["cause", "remedy"].map(|field| run[field].as_str().unwrap_or_default()).join(" ");
        bail!("The run ended as `{}`. {}", cell(&run, "state"), why.trim());
    }
    Ok(())
}

fn progress(step: &Value) -> String {
    let line = format!("{}: {}", cell(step, "name"), cell(step, "state").replace('_', " "));
    match step["tries"].as_u64() {
        Some(tries @ 2..) => format!("{line} (try {tries})"),
        _ => line,
    }
}

/// A stranger may have written it, so no line of it can pass for one of ours.
fn quoted(text: &Value) -> String {
    text.as_str().unwrap_or_default().lines().map(|line| format!("│ {line}")).collect::<Vec<_>>().join("\n")
}
