//! A program that runs in a box, with its input and output streamed.

use std::sync::Arc;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::exec_input::Kind as Input;
use rowhouse_contract::proto::{EndOfInput, ExecInput, ExecOutput, ExecStart, TerminalSize, exec_output};
use rowhouse_contract::wire::HangUp;
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;
use utoipa::ToSchema;

use super::{HeldBox, Progress, terminals};
use crate::access::OpenBox;
use crate::quotas::Need;
use crate::slots::{BOX_CALLS, Slot};
use crate::{Control, Error, Result, fields};

/// All of a command's arguments together.
const COMMAND_BYTES: usize = 1 << 20;

/// Pieces of input that wait for the program. Beyond it, the client is no longer read from.
const INPUT_QUEUE: usize = 4;

const TERM_CHARS: usize = 64;

/// What a shell reports for a process that got SIGKILL, which is how the kernel frees memory.
const KILLED: i32 = 128 + 9;

/// The first message on an `attach` socket.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AttachRequest {
    /// Empty for a login shell.
    command: Vec<String>,
    /// With one, the program runs on a terminal and all its output is stdout.
    terminal: Option<Terminal>,
    /// In a workbench, keeps the terminal under this name when the socket closes. If you have one of that name, the
    /// socket joins it and `command` is not run: what it printed before then comes first, as stderr.
    keep: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Terminal {
    cols: u16,
    rows: u16,
    /// The value of `TERM`.
    term: Option<String>,
}

pub enum Output {
    Stdout(Bytes),
    Stderr(Bytes),
    /// The last. The note says what ended the program, if that is known.
    Exit {
        exit_code: i32,
        note: Option<String>,
    },
}

/// Input for a program that has ended goes nowhere; its output says what happened.
pub struct ProcessInput(mpsc::Sender<Input>);

/// Dropping it ends the program.
pub struct ProcessOutput {
    program: Program,
    held: HeldBox,
    _slot: Slot,
}

/// The same, for whoever holds the box already.
pub(crate) struct Program {
    outputs: Streaming<ExecOutput>,
    _hang_up: Option<HangUp>,
}

/// Whether a call may share its connection to the guest; see `Guest::shared`.
pub(crate) enum Connection {
    Shared,
    Dedicated,
}

impl Control {
    /// The program is to be dropped once `Caller::revoked` returns.
    pub async fn attach(
        self: &Arc<Self>,
        open: &OpenBox,
        request: AttachRequest,
        progress: Progress,
    ) -> Result<(ProcessInput, ProcessOutput)> {
        let mut start = ExecStart { command: request.command, ..ExecStart::default() };
        if let Some(Terminal { cols, rows, term }) = request.terminal {
            start.terminal = Some(TerminalSize { cols: cols.into(), rows: rows.into() });
            start.term = fields::line("term", &term.unwrap_or_default(), TERM_CHARS)?;
        }
        if let Some(name) = request.keep {
            if !open.is_workbench() || start.terminal.is_none() {
                return Err(Error::invalid("keep", "is only for a terminal in a workbench"));
            }
            start.kept = Some(terminals::name_in(open, &name)?);
        }
        self.attach_as(open, start, progress).await
    }

    pub(crate) async fn attach_as(
        self: &Arc<Self>,
        open: &OpenBox,
        start: ExecStart,
        progress: Progress,
    ) -> Result<(ProcessInput, ProcessOutput)> {
        let (input, inputs) = mpsc::channel(INPUT_QUEUE);
        let output = self
            .start_process(open, start, ReceiverStream::new(inputs), Connection::Dedicated, progress)
            .await?;
        Ok((ProcessInput(input), output))
    }

    /// The box decides on the settings, home and directory of `start`, and has the last word on its environment.
    pub(super) async fn start_process(
        self: &Arc<Self>,
        open: &OpenBox,
        mut start: ExecStart,
        inputs: impl Stream<Item = Input> + Send + 'static,
        connection: Connection,
        progress: Progress,
    ) -> Result<ProcessOutput> {
        check_command(&start.command)?;
        let slot = self.slots.take(&open.caller().member().id, BOX_CALLS)?;
        self.check_room(open, Need::Command).await?;
        let how = match &start {
            ExecStart { sftp: true, .. } => "sftp",
            ExecStart { terminal: Some(_), .. } => "terminal",
            _ => "command",
        };
        let held = self.enter(open, how, progress).await?;
        let ExecStart { settings, home, directory, environment, .. } = self.exec_start(open).await?;
        start.environment.extend(environment);
        let start = ExecStart { settings, home, directory, ..start };
        held.start_process(slot, start, inputs, connection).await
    }
}

impl HeldBox {
    pub(crate) async fn start_process(
        self,
        slot: Slot,
        start: ExecStart,
        inputs: impl Stream<Item = Input> + Send + 'static,
        connection: Connection,
    ) -> Result<ProcessOutput> {
        let program = self.start_program(start, inputs, connection).await?;
        Ok(ProcessOutput { program, held: self, _slot: slot })
    }

    pub(crate) async fn start_program(
        &self,
        start: ExecStart,
        inputs: impl Stream<Item = Input> + Send + 'static,
        connection: Connection,
    ) -> Result<Program> {
        let (mut client, hang_up) = match connection {
            Connection::Shared => (self.guest.shared(), None),
            Connection::Dedicated => {
                let (client, hang_up) = self.dedicated().await?;
                (client, Some(hang_up))
            }
        };
        let inputs = stream::iter([Input::Start(start)]).chain(inputs).map(exec_input);
        let call = self.promptly(client.exec(self.guest.request(inputs))).await?;
        Ok(Program { outputs: self.explained(call).await?.into_inner(), _hang_up: hang_up })
    }
}

pub(super) fn check_command(command: &[String]) -> Result<()> {
    fields::at_most("command", command.iter().map(|word| word.len() + 1).sum(), COMMAND_BYTES)?;
    if command.iter().any(|word| word.contains('\0')) {
        return Err(Error::invalid("command", "must not hold a NUL character"));
    }
    Ok(())
}

fn exec_input(kind: Input) -> ExecInput {
    ExecInput { kind: Some(kind) }
}

/// Splits bytes into the pieces that a guest takes.
pub(super) fn chunks(mut bytes: Bytes) -> impl Iterator<Item = Bytes> {
    std::iter::from_fn(move || (!bytes.is_empty()).then(|| bytes.split_to(bytes.len().min(CHUNK_BYTES))))
}

impl ProcessInput {
    pub async fn write(&self, bytes: Bytes) {
        for chunk in chunks(bytes) {
            let _ = self.0.send(Input::Stdin(chunk)).await;
        }
    }

    pub async fn resize(&self, cols: u16, rows: u16) {
        let _ = self.0.send(Input::Resize(TerminalSize { cols: cols.into(), rows: rows.into() })).await;
    }

    pub async fn end(&self) {
        let _ = self.0.send(Input::EndOfInput(EndOfInput {})).await;
    }
}

impl ProcessOutput {
    pub async fn next(&mut self) -> Result<Output> {
        self.program.next(&self.held).await
    }
}

impl Program {
    pub(crate) async fn next(&mut self, held: &HeldBox) -> Result<Output> {
        // A guest that floods us is always ready, and must not keep the thread from other work.
        tokio::task::consume_budget().await;
        let output = held.explained(self.outputs.message().await).await?.and_then(|output| output.kind);
        Ok(match output {
            Some(exec_output::Kind::Stdout(bytes)) => Output::Stdout(bytes),
            Some(exec_output::Kind::Stderr(bytes)) => Output::Stderr(bytes),
            Some(exec_output::Kind::ExitCode(exit_code @ 0..=255)) => {
                let cause = if exit_code == KILLED { held.out_of_memory().await } else { None };
                Output::Exit { exit_code, note: cause.map(|cause| cause.to_string()) }
            }
            Some(exec_output::Kind::ExitCode(_)) => {
                return Err(Error::BoxMisbehaved("sent an impossible exit code"));
            }
            None => return Err(held.why_lost().await),
        })
    }
}
