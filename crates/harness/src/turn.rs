//! The loop: ask the model, run the tools that it calls, and ask again.

use std::pin::pin;
use std::sync::Arc;

use futures::stream::BoxStream;
use rowhouse_contract::proto::history_event::Kind as Event;
use rowhouse_contract::proto::turn_output::Kind as Output;
use rowhouse_contract::proto::{
    CompactionTrigger, Fault, HistoryEvent, TurnEnd, TurnInput, TurnOutcome, TurnOutput, TurnStart,
};
use rowhouse_contract::wire::Address;
use rowhouse_llm::{Reply, Stop};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::calls::Calls;
use crate::dialogue::{Dialogue, Stage};
use crate::inbox::{self, Inbox, Receipts};
use crate::outbox::Outbox;
use crate::toolbox::Toolbox;
use crate::tools::{Offer, Tools};

const LONG_INSTRUCTIONS: &str = "The instructions take over half of what this model can be sent, so it gets their \
    start, their end and a file with the rest. Shorten them, or use a model with a larger context window.";

/// Runs one turn, and always sends its `end` last. `link` leads to the broker.
///
/// The end of `inputs` or a closed `outputs` cancels the turn, and so does dropping this future.
pub async fn run_turn(
    link: Address,
    tools_for: impl FnOnce(&TurnStart) -> Arc<dyn Tools>,
    mut inputs: BoxStream<'static, TurnInput>,
    outputs: mpsc::Sender<TurnOutput>,
) {
    let (outbox, receipts, cancel) = (Outbox(outputs), Receipts::default(), CancellationToken::new());
    let _cancel_on_drop = cancel.drop_guard_ref();
    let opening = tokio::select! {
        opening = inbox::opening(&mut inputs) => opening,
        () = outbox.closed() => None,
    };
    let mut result = Ok(TurnOutcome::Cancelled);
    if let Some((history, start)) = opening {
        let (inbox, listen) = Inbox::open(inputs, &receipts);
        let stage = Stage::new(link, tools_for(&start), &start.conversation_id, &outbox, &receipts);
        let mut steps = pin!(run_steps(&stage, start, history, inbox, &cancel));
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
    stage: &Stage<'_>,
    start: TurnStart,
    history: Vec<HistoryEvent>,
    mut inbox: Inbox,
    cancel: &CancellationToken,
) -> Result<TurnOutcome, Fault> {
    let is_first_turn = history.iter().all(|event| matches!(event.kind, Some(Event::User(_))));
    let toolbox = cancel.run_until_cancelled(toolbox(stage, &start, is_first_turn)).await;
    let Some(toolbox) = toolbox else { return Ok(TurnOutcome::Cancelled) };
    let model = start.model.unwrap_or_default();
    let mut dialogue = Dialogue::new(stage, &model, start.system_prompt, toolbox, history)?;
    if let Some(request) = start.compact {
        let all = dialogue.context.oldest(0, 0);
        let compact = dialogue.compact(all, CompactionTrigger::Manual, &request.focus, cancel);
        let done = cancel.run_until_cancelled(compact).await.transpose()?;
        return Ok(done.map_or(TurnOutcome::Cancelled, |()| TurnOutcome::Completed));
    }
    if is_first_turn && dialogue.cuts_system_prompt() {
        stage.outbox.notice(LONG_INSTRUCTIONS).await;
    }

    for _ in 0..start.step_limit {
        dialogue.context.extend(inbox.take_steers());
        let ask_and_store = async {
            let reply = dialogue.next_reply(cancel).await?;
            // A tool starts only once its call is on disk, so that a crash cannot hide that it ran.
            let seq = stage.receipts.store(stage.outbox, Output::Assistant(reply.message.clone())).await;
            Ok::<_, Fault>((seq, reply))
        };
        let Some((seq, reply)) = cancel.run_until_cancelled(ask_and_store).await.transpose()? else { break };
        if let Some(remark) = remark_on(&reply) {
            stage.outbox.notice(remark).await;
        }

        let calls = Calls { dialogue: &dialogue, toolbox: &dialogue.toolbox, side_of: None, cancel };
        let results = calls.run(&reply, dialogue.room_for_results()).await;
        if results.is_empty() && !inbox.has_steers() {
            return Ok(TurnOutcome::Completed);
        }
        dialogue.context.add_step(seq, reply.message, results);
    }
    Ok(if cancel.is_cancelled() { TurnOutcome::Cancelled } else { TurnOutcome::StepLimit })
}

/// Remarks are made only where `is_first_turn`, so that they do not fill a conversation.
async fn toolbox(stage: &Stage<'_>, start: &TurnStart, is_first_turn: bool) -> Toolbox {
    if start.model.as_ref().is_some_and(|model| model.tool_less) {
        return Toolbox::new(Vec::new());
    }
    let mut all = stage.tools.specs(&start.tools);
    if start.compact.is_none() && start.settings.as_ref().is_some_and(|settings| settings.connectors) {
        let Offer { specs, failures, remarks } = stage.tools.connector_tools().await;
        all.extend(specs);
        for notice in failures.into_iter().chain(remarks.into_iter().filter(|_| is_first_turn)) {
            stage.outbox.notice(notice).await;
        }
    }
    Toolbox::new(all)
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
