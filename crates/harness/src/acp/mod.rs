//! Runs a turn in another harness: any program that speaks the Agent Client Protocol. No other module knows
//! that protocol.
//!
//! The program is started for each turn, so that an idle box holds no memory for it. It takes up its own context
//! by the id in a `Record`, or else is given a transcript. A `Narrator` turns what it reports into events.

mod calls;
mod connection;
mod exchange;
mod host;
mod install;
mod narrator;
mod permission;
mod presets;
mod program;
mod prompt;
mod record;
mod session;

use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_contract::proto::turn_input::Kind as Input;
use rowhouse_contract::proto::turn_output::Kind as Output;
use rowhouse_contract::proto::{Fault, HistoryEvent, TurnEnd, TurnInput, TurnOutcome, TurnOutput, TurnStart};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::exchange::Exchange;
pub use self::host::{Host, Printed, Process, ToolServer};
use self::session::Session;
use crate::inbox::{self, Inputs};
use crate::outbox::Outbox;

/// More steering messages than the edge lets into one turn.
const WAITING_STEERS: usize = 256;

/// What a harness knows our MCP server by, and so what it puts before the names of our tools.
const SERVER_NAME: &str = "rowhouse";

/// Runs one turn in the harness that its start names, and always sends its `end` last.
///
/// The end of `inputs` or a closed `outputs` cancels the turn.
pub async fn run_turn(
    host: Arc<dyn Host>,
    mut inputs: BoxStream<'static, TurnInput>,
    outputs: mpsc::Sender<TurnOutput>,
) {
    let (outbox, cancel) = (Outbox(outputs), CancellationToken::new());
    let mut result = Ok(TurnOutcome::Cancelled);
    if let Some((history, start)) = inbox::opening(&mut inputs).await {
        let (steer, steers) = mpsc::channel(WAITING_STEERS);
        let mut turn = pin!(run(host, start, history, steers, &outbox, &cancel));
        let ended = tokio::select! {
            biased;
            () = listen(inputs, &steer) => None,
            () = outbox.closed() => None,
            result = &mut turn => Some(result),
        };
        cancel.cancel();
        result = match ended {
            Some(result) => result,
            None => turn.await,
        };
    }
    let end = match result {
        Ok(outcome) => TurnEnd { outcome: outcome.into(), fault: None },
        Err(fault) => TurnEnd { outcome: TurnOutcome::Failed.into(), fault: Some(fault) },
    };
    outbox.send(Output::End(end)).await;
}

/// Ends when the edge cancels or goes away. A harness does not wait to be told that a reply is stored.
async fn listen(mut inputs: Inputs, steer: &mpsc::Sender<HistoryEvent>) {
    while let Some(input) = inputs.next().await {
        match input.kind {
            Some(Input::Steer(message)) => drop(steer.try_send(message)),
            Some(Input::Cancel(_)) => break,
            _ => {}
        }
    }
}

async fn run(
    host: Arc<dyn Host>,
    start: TurnStart,
    history: Vec<HistoryEvent>,
    steers: mpsc::Receiver<HistoryEvent>,
    outbox: &Outbox,
    cancel: &CancellationToken,
) -> Result<TurnOutcome, Fault> {
    let harness = start.harness.clone().unwrap_or_default();
    if start.compact.is_some() {
        return Err(Fault::new(
            format!("{} keeps its own context, which Rowhouse cannot compact.", harness.title),
            "Most harnesses compact by themselves. For an empty context, start a new conversation.",
        ));
    }
    let opening = Session::open(&*host, &harness, &start, &history, outbox);
    let Some(session) = cancel.run_until_cancelled(opening).await.transpose()? else {
        return Ok(TurnOutcome::Cancelled);
    };
    Exchange::new(host, session, &start, steers, outbox, cancel).run(history).await
}
