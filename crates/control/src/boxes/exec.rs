//! Running one command to its end.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use futures::stream;
use rowhouse_contract::proto::{ExecStart, exec_input};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until, timeout};
use utoipa::ToSchema;

use super::process::{Connection, Output, check_command, chunks};
use super::{HeldBox, Progress};
use crate::access::OpenBox;
use crate::{Control, Error, Result, fields};

const DEFAULT_TIMEOUT_SECONDS: u32 = 600;
const TIMEOUT_SECONDS: RangeInclusive<u32> = 1..=3600;

/// Of stdout, and of stderr. The rest is read and dropped.
const OUTPUT_BYTES: usize = 1 << 20;

/// Input that a pipe takes whether or not the program reads it.
const SMALL_INPUT_BYTES: usize = 4 << 10;

/// As the `timeout` program reports it.
const TIMED_OUT: i32 = 124;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExecRequest {
    /// The program and its arguments. It starts in your home, or in the room.
    #[schema(min_items = 1)]
    command: Vec<String>,
    stdin: Option<String>,
    /// 600 by default.
    #[schema(minimum = 1, maximum = 3600)]
    timeout_s: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct ExecResult {
    /// 128 + N after signal N, and 124 after a time-out.
    exit_code: i32,
    /// Bytes that are not UTF-8 are replaced.
    stdout: String,
    stderr: String,
    /// Only the first 1 MiB of stdout or stderr is here.
    truncated: bool,
    /// The cause and remedy of a time-out, or of running out of memory.
    #[schema(required)]
    note: Option<String>,
}

/// How a command has ended that was given a time. What it printed is as hostile as all else from a box.
pub(crate) struct Executed {
    pub(crate) exit_code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) truncated: bool,
    pub(crate) timed_out: bool,
    /// The cause and remedy of a time-out, or of running out of memory.
    pub(crate) note: Option<String>,
}

/// How a command of the product's own has ended. What it printed is as hostile as all else from a box.
pub(crate) struct Ran {
    pub(crate) exit_code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) truncated: bool,
}

impl Control {
    /// Dropping the future ends the command.
    pub async fn exec(self: &Arc<Self>, open: &OpenBox, request: ExecRequest) -> Result<ExecResult> {
        open.caller().unless_revoked(self.exec_to_end(open, request)).await
    }

    async fn exec_to_end(self: &Arc<Self>, open: &OpenBox, request: ExecRequest) -> Result<ExecResult> {
        let ExecRequest { command, stdin, timeout_s } = request;
        if command.is_empty() {
            return Err(Error::invalid("command", "must name a program"));
        }
        let seconds =
            fields::within("timeout_s", timeout_s.unwrap_or(DEFAULT_TIMEOUT_SECONDS), TIMEOUT_SECONDS)?;
        let (start, time) =
            (ExecStart { command, ..ExecStart::default() }, Duration::from_secs(seconds.into()));
        let Executed { exit_code, stdout, stderr, truncated, note, .. } =
            self.execute(open, start, stdin.unwrap_or_default().into_bytes(), time).await?;
        Ok(ExecResult { exit_code, stdout, stderr, truncated, note })
    }

    pub(crate) async fn execute(
        self: &Arc<Self>,
        open: &OpenBox,
        start: ExecStart,
        stdin: Vec<u8>,
        time: Duration,
    ) -> Result<Executed> {
        let connection =
            if stdin.len() <= SMALL_INPUT_BYTES { Connection::Shared } else { Connection::Dedicated };
        let inputs = stream::iter(chunks(stdin.into()).map(exec_input::Kind::Stdin));
        let mut process = self.start_process(open, start, inputs, connection, Progress::default()).await?;

        let mut time_out = std::pin::pin!(sleep_until(Instant::now() + time));
        let seconds = u32::try_from(time.as_secs()).unwrap_or(u32::MAX);
        let (mut stdout, mut stderr) = (Captured::default(), Captured::default());
        let (exit_code, note, timed_out) = loop {
            tokio::select! {
                biased;
                () = &mut time_out => break (TIMED_OUT, Some(Error::TimedOut { seconds }.to_string()), true),
                output = process.next() => match output? {
                    Output::Stdout(bytes) => stdout.push(&bytes),
                    Output::Stderr(bytes) => stderr.push(&bytes),
                    Output::Exit { exit_code, note } => break (exit_code, note, false),
                },
            }
        };
        let truncated = stdout.truncated || stderr.truncated;
        Ok(Executed { exit_code, stdout: stdout.text(), stderr: stderr.text(), truncated, timed_out, note })
    }
}

impl HeldBox {
    /// Runs a command of the product's own, in nobody's name and starting in the box's home. It has no input, and is
    /// ended after `wait`.
    pub(crate) async fn run(&self, command: Vec<String>, wait: Duration) -> Result<Ran> {
        check_command(&command)?;
        let start = ExecStart { command, settings: Some(self.settings().await?), ..ExecStart::default() };
        let mut program = self.start_program(start, stream::empty(), Connection::Shared).await?;
        let (mut stdout, mut stderr) = (Captured::default(), Captured::default());
        let exit = async {
            loop {
                match program.next(self).await? {
                    Output::Stdout(bytes) => stdout.push(&bytes),
                    Output::Stderr(bytes) => stderr.push(&bytes),
                    Output::Exit { exit_code, .. } => return Ok::<_, Error>(exit_code),
                }
            }
        };
        let seconds = u32::try_from(wait.as_secs()).unwrap_or(u32::MAX);
        let exit_code = timeout(wait, exit).await.map_err(|_| Error::TimedOut { seconds })??;
        let truncated = stdout.truncated || stderr.truncated;
        Ok(Ran { exit_code, stdout: stdout.text(), stderr: stderr.text(), truncated })
    }
}

#[derive(Default)]
struct Captured {
    bytes: Vec<u8>,
    truncated: bool,
}

impl Captured {
    fn push(&mut self, bytes: &[u8]) {
        let room = OUTPUT_BYTES - self.bytes.len();
        self.truncated |= bytes.len() > room;
        self.bytes.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}
