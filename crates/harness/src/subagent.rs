//! A sub-agent: the parent's model, instructions and tools at work on one task, in a context of its own.
//!
//! It runs in the parent's box, so it has the parent's grant and no more. Its calls go into the log as side calls.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::future::BoxFuture;
use rowhouse_contract::{HARNESS_TOOLS, text};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::calls::Calls;
use crate::context::message;
use crate::dialogue::Dialogue;

pub(crate) const SUBAGENT: &str = "subagent";

/// The sub-agents of one turn: all of them, and those that work at once. The others wait.
const PER_TURN: usize = 16;
const AT_ONCE: usize = 4;

/// The replies and the time of one sub-agent. The time is less than the edge lets a harness stay silent.
const STEPS: usize = 30;
const TIME: Duration = Duration::from_mins(40);

/// Of each call's arguments, in the list of what a sub-agent did before it was stopped.
const QUOTE_BYTES: usize = 120;

const ROLE: &str = "You are a sub-agent, and cannot ask anyone. Do the task, then reply with a short report that \
    stands on its own: it is all that the agent who sent you will see.";

pub(crate) struct Subagents {
    started: AtomicUsize,
    at_work: Semaphore,
}

impl Default for Subagents {
    fn default() -> Self {
        Self { started: 0.into(), at_work: Semaphore::new(AT_ONCE) }
    }
}

/// The report, or why there is none. Boxed, as a sub-agent's calls are run by the function that calls this.
pub(crate) fn run<'a>(
    parent: &'a Dialogue<'a>,
    call_id: &'a str,
    task: String,
    cancel: &'a CancellationToken,
) -> BoxFuture<'a, Result<String, String>> {
    Box::pin(async move {
        let Subagents { started, at_work } = &parent.stage.subagents;
        if started.fetch_add(1, Ordering::Relaxed) >= PER_TURN {
            return Err(format!(
                "A turn may have {PER_TURN} sub-agents, so this one did not start. Do the task yourself."
            ));
        }
        let Some(_place) = cancel.run_until_cancelled(at_work.acquire()).await else {
            return Err("The turn was cancelled, so the sub-agent did not start.".to_owned());
        };
        let system = format!("{}\n\n{ROLE}", parent.system).trim_start().to_owned();
        let toolbox = parent.toolbox.only(|name| !HARNESS_TOOLS.contains(&name));
        let dialogue =
            Dialogue::new(parent.stage, parent.client.model(), system, toolbox, vec![message(task)]);
        let mut dialogue = dialogue.map_err(|fault| fault.to_string())?;
        (dialogue.parent, dialogue.window) = (Some(call_id), parent.window.clone());

        let (stop, mut calls) = (cancel.child_token(), Vec::new());
        let time_out = async {
            tokio::time::sleep(TIME).await;
            stop.cancel();
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = work(&mut dialogue, &mut calls, &stop) => outcome,
            never = time_out => never,
        };
        let why = match outcome {
            Ok(report) => return Ok(report),
            Err(_) if cancel.is_cancelled() => "The turn was cancelled.".to_owned(),
            Err(_) if stop.is_cancelled() => format!("It ran out of its {} minutes.", TIME.as_secs() / 60),
            Err(why) => why,
        };
        let calls = if calls.is_empty() { "none".to_owned() } else { calls.concat() };
        Err(format!(
            "The sub-agent did not finish. {why} Check what its calls did before you repeat any: {calls}"
        ))
    })
}

/// Notes in `made` each call that may have run.
async fn work(
    dialogue: &mut Dialogue<'_>,
    made: &mut Vec<String>,
    stop: &CancellationToken,
) -> Result<String, String> {
    for step in 1..=STEPS {
        if step == STEPS {
            dialogue
                .context
                .extend([message("[You are out of steps. Call no tool, and report now.]".to_owned())]);
        }
        let Some(reply) = stop.run_until_cancelled(dialogue.next_reply(stop)).await else { break };
        let reply = reply.map_err(|fault| fault.cause)?;
        if reply.message.tool_calls.is_empty() {
            let report = Some(reply.message.text).filter(|text| !text.trim().is_empty());
            return report.ok_or_else(|| "It ended without a report.".to_owned());
        }
        if step < STEPS {
            let lines = reply.message.tool_calls.iter();
            made.extend(lines.map(|it| format!("\n{} {}", it.name, text::head(&it.arguments, QUOTE_BYTES))));
            let calls =
                Calls { dialogue, toolbox: &dialogue.toolbox, side_of: dialogue.parent, cancel: stop };
            let results = calls.run(&reply, dialogue.room_for_results()).await;
            dialogue.context.add_step(0, reply.message, results);
        }
    }
    Err(format!("It used up its {STEPS} steps."))
}
