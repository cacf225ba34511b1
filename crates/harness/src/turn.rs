//! The loop: ask the model, run the tools that it calls, and ask again.

use std::pin::pin;
use std::sync::Arc;

use futures::stream::BoxStream;
use rowhouse_contract::proto::history_event::Kind as Event;
use rowhouse_contract::proto::turn_output::Kind as Output;
use rowhouse_contract::proto::{Fault, HistoryEvent, TurnEnd, TurnInput, TurnOutcome, TurnOutput, TurnStart};
use rowhouse_contract::wire::Address;
use rowhouse_llm::{Prompt, Reply, Stop};
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use crate::calls::Toolbox;
use crate::inbox::{self, Inbox};
use crate::model::ModelClient;
use crate::outbox::Outbox;
use crate::tools::Tools;

/// Runs one turn, and always sends its `end` last. `link` leads to the broker.
///
/// The end of `inputs` or a closed `outputs` cancels the turn, and so does dropping this future.
pub async fn run_turn(
    link: Address,
    tools_for: impl FnOnce(&TurnStart) -> Arc<dyn Tools>,
    mut inputs: BoxStream<'static, TurnInput>,
    outputs: mpsc::Sender<TurnOutput>,
) {
    let (outbox, stored, cancel) = (Outbox(outputs), Notify::new(), CancellationToken::new());
    let _cancel_on_drop = cancel.drop_guard_ref();
    let opening = tokio::select! {
        opening = inbox::opening(&mut inputs) => opening,
        () = outbox.closed() => None,
    };
    let mut result = Ok(TurnOutcome::Cancelled);
    if let Some((history, start)) = opening {
        let (inbox, listen) = Inbox::open(inputs, &stored);
        let toolbox = Toolbox::new(tools_for(&start), &start.tools);
        let mut steps = pin!(run_steps(link, start, history, toolbox, inbox, &outbox, &cancel));
        let ended = tokio::select! {
            // The inputs come first, so that a step sees all that has arrived.
            biased;
            () = listen => None,
            () = outbox.closed() => None,
            result = &mut steps => Some(result),
        };
        cancel.cancel();
        result = match ended {
            Some(result) => result,
            None => steps.await,
        };
    }
    let end = match result {
        Ok(outcome) => TurnEnd { outcome: outcome.into(), fault: None },
        Err(fault) => TurnEnd { outcome: TurnOutcome::Failed.into(), fault: Some(fault) },
    };
    outbox.send(Output::End(end)).await;
}

async fn run_steps(
    link: Address,
    start: TurnStart,
    mut history: Vec<HistoryEvent>,
    mut toolbox: Toolbox,
    mut inbox: Inbox<'_>,
    outbox: &Outbox,
    cancel: &CancellationToken,
) -> Result<TurnOutcome, Fault> {
    let model = start.model.unwrap_or_default();
    let mut client = ModelClient::new(link, &model)?;
    if start.settings.is_some_and(|settings| settings.connectors) {
        let is_first_turn = !history.iter().any(|event| matches!(event.kind, Some(Event::Assistant(_))));
        cancel.run_until_cancelled(toolbox.add_connectors(is_first_turn, outbox)).await;
    }
    for _ in 0..start.step_limit {
        history.extend(inbox.take_steers());
        let prompt =
            Prompt { model: &model, system: &start.system_prompt, tools: toolbox.specs(), history: &history };
        let ask_and_store = async {
            let reply = client.ask(&prompt, outbox).await?;
            outbox.send(Output::Assistant(reply.message.clone())).await;
            // A tool starts only once its call is on disk, so that a crash cannot hide that it ran.
            inbox.stored().await;
            Ok::<_, Fault>(reply)
        };
        let Some(reply) = cancel.run_until_cancelled(ask_and_store).await.transpose()? else { break };
        if let Some(remark) = remark_on(&reply) {
            outbox.notice(remark).await;
        }

        let results = toolbox.run(&reply, outbox, cancel).await;
        if results.is_empty() && !inbox.has_steers() {
            return Ok(TurnOutcome::Completed);
        }
        let events =
            [Event::Assistant(reply.message)].into_iter().chain(results.into_iter().map(Event::ToolResult));
        history.extend(events.map(|kind| HistoryEvent { seq: 0, kind: Some(kind) }));
    }
    Ok(if cancel.is_cancelled() { TurnOutcome::Cancelled } else { TurnOutcome::StepLimit })
}

/// What the member should know about a reply that is not all it seems.
fn remark_on(reply: &Reply) -> Option<&'static str> {
    match reply.stop {
        Stop::TokenLimit => Some(
            "The reply was cut off at the model's token limit. Ask it to go on, or raise the agent's \
             `max_output_tokens`.",
        ),
        Stop::Filtered => Some("The provider's content filter ended the reply. Try asking in another way."),
        Stop::Finished if reply.message.text.trim().is_empty() && reply.message.tool_calls.is_empty() => {
            Some("The model finished without an answer. Ask again if you expected one.")
        }
        Stop::Finished => None,
    }
}
