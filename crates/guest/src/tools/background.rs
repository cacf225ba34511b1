//! The `process` tool: commands that go on after their call, and after their turn, until the box stops.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rowhouse_contract::ids::random_bytes;
use rowhouse_contract::proto::Fault;
use rowhouse_contract::text;
use rowhouse_harness::ToolOutput;
use rustix::process::Signal;
use tokio::sync::watch;
use tokio::time::timeout;

use super::excerpt::{Decoder, Excerpt};
use super::{CONTENT_BYTES, Call, add_note, success};
use crate::process::{self, Child, Exit, Output};

/// Those that may run at once, and those that have ended and are still listed.
const RUNNING: usize = 16;
const ENDED: usize = 16;

/// So that a command that fails at once says so in the answer to `start`.
const START_WAIT: Duration = Duration::from_secs(1);

const MAX_WAIT_SECONDS: u64 = 1800;

/// Between asking a process to end and killing it.
const STOP_GRACE: Duration = Duration::from_secs(3);

/// Of a command, in a list.
const LABEL_BYTES: usize = 120;

/// All of a box's, oldest first.
#[derive(Default)]
pub(super) struct Processes(Mutex<Vec<Arc<Process>>>);

struct Process {
    /// Random, so that one from before the box's last start names nothing.
    id: String,
    label: String,
    child: Child,
    /// What it has printed since that was last asked for.
    unread: Mutex<Excerpt>,
    /// Set once all of its output has been read.
    end: watch::Sender<Option<Exit>>,
}

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let processes = &call.dispatcher.processes;
    let wait =
        call.arguments.count("wait_s").map(|seconds| Duration::from_secs(seconds.min(MAX_WAIT_SECONDS)));
    let (process, wait) = match call.arguments.text("action") {
        "list" => return Ok(success(processes.list())),
        "start" => (processes.start(&call)?, wait.unwrap_or(START_WAIT)),
        "output" => (processes.find(call.arguments.text("id"))?, wait.unwrap_or_default()),
        "stop" => {
            let process = processes.find(call.arguments.text("id"))?;
            tokio::spawn(process.clone().stop());
            (process, 2 * STOP_GRACE)
        }
        _ => return Err(Fault::new("There is no such `action`.", "Use start, output, list or stop.")),
    };
    call.cancel.run_until_cancelled(timeout(wait, process.ended())).await;
    Ok(success(process.report()))
}

impl Processes {
    fn start(&self, call: &Call) -> Result<Arc<Process>, Fault> {
        let command = call.arguments.text("command");
        if command.trim().is_empty() {
            return Err(Fault::new(
                "`command` is missing.",
                r#"For example: {"action": "start", "command": "make"}"#,
            ));
        }
        let mut all = lock(&self.0);
        let running = all.iter().filter(|process| process.exit().is_none()).count();
        if running >= RUNNING {
            return Err(Fault::new(
                format!("{RUNNING} processes are running, which is the limit."),
                "Stop one first.",
            ));
        }
        let spawn = || {
            let mut shell = call.dispatcher.launcher.shell()?;
            // Python holds back what it prints to a pipe, and a server would seem to print nothing.
            shell.args(["-c", "--", command]).env("PYTHONUNBUFFERED", "1");
            shell.current_dir(call.dispatcher.home.made_directory()?);
            process::spawn_unattended(shell)
        };
        let (child, output) = spawn().map_err(|error| process::start_fault("the shell", &error))?;
        let process = Arc::new(Process {
            id: format!("p{:06x}", u32::from_le_bytes(random_bytes()) >> 8),
            label: text::head(command.trim(), LABEL_BYTES).replace(char::is_control, " "),
            child,
            unread: Mutex::new(Excerpt::new(CONTENT_BYTES)),
            end: watch::Sender::new(None),
        });
        tokio::spawn(process.clone().follow(output));
        let forgotten = (all.len() - running).saturating_sub(ENDED);
        all.extract_if(.., |process| process.exit().is_some()).take(forgotten).for_each(drop);
        all.push(process.clone());
        Ok(process)
    }

    fn find(&self, id: &str) -> Result<Arc<Process>, Fault> {
        let found = lock(&self.0).iter().find(|process| process.id == id.trim()).cloned();
        found.ok_or_else(|| {
            Fault::new(
                "No process has that `id`. They all end when the box stops.",
                "The action `list` shows those that there are.",
            )
        })
    }

    fn list(&self) -> String {
        let line = |process: &Arc<Process>| format!("{} {}: {}", process.id, process.state(), process.label);
        let lines: Vec<_> = lock(&self.0).iter().map(line).collect();
        if lines.is_empty() { "[There are no processes.]".to_owned() } else { lines.join("\n") }
    }
}

impl Process {
    async fn follow(self: Arc<Self>, mut output: Output) {
        let mut decoder = Decoder::default();
        while let Some(chunk) = output.next(&self.child).await {
            lock(&self.unread).push(&decoder.decode(&chunk));
        }
        lock(&self.unread).push(&decoder.finish());
        output.discard_the_rest();
        let exit = self.child.exit().await;
        self.end.send_replace(Some(exit));
    }

    async fn stop(self: Arc<Self>) {
        self.child.signal_group(Signal::TERM);
        if timeout(STOP_GRACE, self.ended()).await.is_err() {
            self.child.signal_group(Signal::KILL);
        }
    }

    async fn ended(&self) {
        // It cannot fail, as the sender is ours.
        let _ = self.end.subscribe().wait_for(Option::is_some).await;
    }

    fn exit(&self) -> Option<Exit> {
        *self.end.borrow()
    }

    fn state(&self) -> String {
        self.exit()
            .map_or_else(|| "is running".to_owned(), |exit| format!("ended with exit code {}", exit.code()))
    }

    fn report(&self) -> String {
        let mut text = std::mem::replace(&mut *lock(&self.unread), Excerpt::new(CONTENT_BYTES)).finish();
        let silence = if text.is_empty() { "No new output. " } else { "" };
        add_note(&mut text, &format!("{silence}Process {} {}.", self.id, self.state()));
        text
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
