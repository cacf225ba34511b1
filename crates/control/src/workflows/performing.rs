//! One try of one step, in the run's box.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::tail;
use rowhouse_workshop::workflow::{Flaw, OUTPUT_BYTES, Step, Template, Values};
use serde_json::{Map, Value};
use tokio::time::timeout;

use crate::access::OwnConversation;
use crate::connectors::Called;
use crate::conversations::Outcome;
use crate::runs::NOTHING_TO_SAY;
use crate::scratch::{Command, Executed, Scratch, TurnReport};
use crate::{Control, Error, ErrorKind, Explanation, Result, fields, zones};

const LOG_BYTES: usize = 8 << 10;

/// Of all of a script's variables. The kernel refuses to start a program with much more.
const ENV_BYTES: usize = 64 << 10;

/// Runs its first argument by the `#!` line in it.
const LAUNCHER: &str = r#"printf %s "$1" > .step && chmod +x .step && exec ./.step"#;

/// A step with its values filled in.
pub(super) enum Task {
    Script { script: String, env: BTreeMap<String, String>, stdin: String },
    Call { tool: String, arguments: Map<String, Value> },
    Prompt(String),
}

pub(super) enum Verdict {
    Done(String),
    /// Another try may do better.
    Failed(Fault),
    /// It has done its work, so it is not tried again, but its output cannot be used.
    Unusable(Fault),
    Refused(Fault),
    /// It may have done some or all of its work.
    Unsure(Fault),
}

pub(super) struct Tried {
    pub(super) verdict: Verdict,
    pub(super) log: String,
    pub(super) tokens: u64,
    pub(super) cost: Option<u64>,
    pub(super) turn: Option<TurnReport>,
}

impl Task {
    pub(super) fn script(
        script: &str,
        env: &BTreeMap<String, Template>,
        stdin: Option<&Template>,
        values: &Values,
    ) -> Result<Self, Flaw> {
        let (mut filled, mut bytes) = (BTreeMap::new(), 0);
        for (name, template) in env {
            let value = template.text(values)?;
            bytes += value.len();
            if bytes > ENV_BYTES || value.contains('\0') {
                let cause = format!(
                    "`env` cannot hold `{name}`: it takes {} KiB in all, and no NUL.",
                    ENV_BYTES >> 10
                );
                return Err(Flaw { line: None, cause, remedy: "Pass that value as `stdin`.".into() });
            }
            filled.insert(name.clone(), value);
        }
        let stdin = stdin.map(|template| template.text(values)).transpose()?.unwrap_or_default();
        Ok(Self::Script { script: script.to_owned(), env: filled, stdin })
    }

    pub(super) fn call(tool: &str, arguments: Value) -> Self {
        let arguments = if let Value::Object(arguments) = arguments { arguments } else { Map::new() };
        Self::Call { tool: tool.to_owned(), arguments }
    }

    /// What it is given, for a person to read.
    pub(super) fn shown(&self) -> String {
        match self {
            Self::Script { env, stdin, .. } => {
                let variables = env.iter().map(|(name, value)| format!("{name}={value}\n"));
                variables.chain([stdin.clone()]).collect()
            }
            Self::Call { arguments, .. } => format!("{:#}", Value::Object(arguments.clone())),
            Self::Prompt(prompt) => prompt.clone(),
        }
    }
}

impl Control {
    /// For a prompt, which has a conversation of its own, so that it is steered by nothing but what it is given.
    pub(super) async fn conversation_for(
        &self,
        scratch: &Scratch,
        workflow: &str,
        step: &Step,
        task: &Task,
    ) -> Result<Option<OwnConversation>> {
        let Task::Prompt(_) = task else { return Ok(None) };
        let now = zones::spelled(self.clock.now(), &zones::of(scratch.caller().member()));
        let instructions = format!(
            "This turn is one step of a workflow, on {now}. Nobody is watching it or can answer a question. Your \
             last reply is the step's result and is used as it stands, so give what is asked for and nothing else. \
             If you are to report something and there is nothing worth telling, reply with exactly {NOTHING_TO_SAY}."
        );
        scratch.converse(&format!("{workflow}: {}", step.name), &instructions).await.map(Some)
    }

    /// An error means that the try's end could not be found out, as when Rowhouse stops.
    pub(super) async fn perform_step(
        self: &Arc<Self>,
        scratch: &Scratch,
        task: Task,
        conversation: Option<&OwnConversation>,
        time: Duration,
    ) -> Result<Tried> {
        let before = scratch.cost().await?;
        let (mut log, mut turn) = (String::new(), None);
        let verdict = match (task, conversation) {
            (Task::Script { script, env, stdin }, _) => {
                let command = command(script, env.into_iter().collect(), stdin, time);
                scratch.exec(command).await.map(|executed| {
                    log = tail(&executed.stderr, LOG_BYTES).to_owned();
                    of_script(executed, time)
                })
            }
            (Task::Call { tool, arguments }, _) => {
                match timeout(time, self.call_connector(scratch.id(), &tool, &arguments)).await {
                    Ok(called) => called.map(of_call),
                    Err(_) => Ok(Verdict::Unsure(too_slow(time))),
                }
            }
            (Task::Prompt(prompt), Some(conversation)) => scratch
                .turn_in(conversation, prompt, time)
                .await
                .map(|report| of_turn(turn.insert(report), time)),
            (Task::Prompt(_), None) => Err(Error::NotFound("conversation")),
        };
        let verdict = match verdict {
            Err(error) if self.is_due_to_shutdown(&error) => return Err(error),
            // A stopping Rowhouse takes the broker and the box away under a step, which then seems to have failed.
            Ok(Verdict::Failed(_)) if self.shutdown.is_cancelled() => return Err(Error::ShuttingDown),
            other => other.unwrap_or_else(|error| of_error(&error)),
        };
        let spent = scratch.cost().await?.since(before);
        Ok(Tried { verdict, log, tokens: spent.input_tokens + spent.output_tokens, cost: spent.cost, turn })
    }
}

fn command(script: String, environment: HashMap<String, String>, stdin: String, time: Duration) -> Command {
    let start: &[&str] =
        if script.starts_with("#!") { &["sh", "-c", LAUNCHER, "sh"] } else { &["sh", "-ec", "--"] };
    let command = start.iter().map(|&word| word.to_owned()).chain([script]).collect();
    Command { command, stdin: stdin.into_bytes(), environment, time }
}

fn of_script(executed: Executed, time: Duration) -> Verdict {
    let Executed { exit_code, stdout, stderr, truncated, timed_out, note } = executed;
    if timed_out {
        return Verdict::Failed(too_slow(time));
    }
    if exit_code == 0 {
        // What was cut may end in line ends, without which it would pass for a short output.
        if truncated && stdout.len() > OUTPUT_BYTES {
            return done(stdout);
        }
        return done(stdout.trim_end_matches('\n').to_owned());
    }
    let why = note.as_deref().or_else(|| stderr.lines().rfind(|line| !line.trim().is_empty()));
    let why = why.map(|words| format!(": {}", fields::guest_words(words))).unwrap_or_default();
    Verdict::Failed(Fault::new(
        format!("The script exited with code {exit_code}{}.", why.trim_end_matches(['.', ' '])),
        "See its log on the run's page. A host that is not in the workflow's grant is refused.",
    ))
}

fn of_call(called: Called) -> Verdict {
    match called {
        Called::Replied { text, is_error: true, .. } => Verdict::Failed(Fault::new(
            format!("The tool reported an error: {}", fields::guest_words(&text)),
            "Check the step's arguments on the run's page.",
        )),
        Called::Replied { output: Value::String(text), .. } => done(text),
        Called::Replied { output, .. } => done(output.to_string()),
        Called::Refused(fault) => Verdict::Refused(fields::guest_fault(fault)),
        Called::NotSent(fault) => Verdict::Failed(fields::guest_fault(fault)),
        Called::Unsure(fault) => Verdict::Unsure(fields::guest_fault(fault)),
    }
}

fn of_turn(report: &TurnReport, time: Duration) -> Verdict {
    let stopped = || Fault::new("The turn was stopped.", "See its conversation for how far it came.");
    let fault = report.fault.clone().unwrap_or_else(stopped);
    match report.outcome {
        Outcome::Completed => done(report.answer.clone()),
        _ if report.timed_out => Verdict::Failed(too_slow(time)),
        Outcome::Interrupted | Outcome::Cancelled => Verdict::Unsure(fault),
        Outcome::Failed | Outcome::StepLimit => Verdict::Failed(fault),
    }
}

/// What goes wrong once a box is at work leaves open how far the work came.
fn of_error(error: &Error) -> Verdict {
    error.log();
    let Explanation { kind, cause, remedy, .. } = error.explain();
    let may_have_begun =
        matches!(kind, ErrorKind::BoxFailed | ErrorKind::Internal | ErrorKind::Unauthenticated)
            || matches!(error, Error::Database(_) | Error::PeerDown(_));
    if may_have_begun {
        Verdict::Unsure(Fault::new(cause, remedy))
    } else {
        Verdict::Failed(Fault::new(cause, remedy))
    }
}

/// An output that was cut would mislead the steps after it.
fn done(output: String) -> Verdict {
    if output.len() <= OUTPUT_BYTES {
        return Verdict::Done(output);
    }
    Verdict::Unusable(Fault::new(
        format!("The step's output is larger than {} KiB.", OUTPUT_BYTES >> 10),
        "Ask for less, or have a script write it to a file, which the later steps can read.",
    ))
}

fn too_slow(time: Duration) -> Fault {
    let cause = format!("The step reached its time limit of {} s, and was stopped.", time.as_secs());
    Fault::new(cause, "Give it a larger `timeout_s`, or less to do.")
}
