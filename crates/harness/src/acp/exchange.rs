//! The prompts of one turn: the member's message, and then each message that steers it.

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema::{CancelNotification, PromptRequest, StopReason, ToolCallUpdate};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use rowhouse_contract::proto::turn_output::Kind as Output;
use rowhouse_contract::proto::{Fault, HistoryEvent, TurnOutcome, TurnStart};
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Host;
use super::connection::{Event, Failure};
use super::narrator::Narrator;
use super::permission::{self, Leave, Question};
use super::session::Session;
use crate::outbox::Outbox;

/// How long a harness has to obey a cancel, and then to exit. Together they are less than the edge waits.
const CANCEL_GRACE: Duration = Duration::from_millis(1500);
const HASTY_EXIT: Duration = Duration::from_millis(750);

/// How long it has to exit after its last answer, before it is killed.
const EXIT_GRACE: Duration = Duration::from_secs(3);

/// A question about the call with this id, and what the policy made of it.
type Verdict = (String, Question, Result<(), String>);

pub(super) struct Exchange<'a> {
    host: Arc<dyn Host>,
    session: Session,
    start: &'a TurnStart,
    narrator: Narrator,
    verdicts: FuturesUnordered<BoxFuture<'static, Verdict>>,
    steers: mpsc::Receiver<HistoryEvent>,
    /// The steering messages that wait for the next prompt.
    unsent: Vec<HistoryEvent>,
    outbox: &'a Outbox,
    cancel: &'a CancellationToken,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(
        host: Arc<dyn Host>,
        session: Session,
        start: &'a TurnStart,
        steers: mpsc::Receiver<HistoryEvent>,
        outbox: &'a Outbox,
        cancel: &'a CancellationToken,
    ) -> Self {
        let (narrator, verdicts, unsent) = Default::default();
        Self { host, session, start, narrator, verdicts, steers, unsent, outbox, cancel }
    }

    pub(super) async fn run(mut self, history: Vec<HistoryEvent>) -> Result<TurnOutcome, Fault> {
        let outcome = self.converse(history).await;
        self.narrator.settle();
        self.report().await;
        let grace = if self.cancel.is_cancelled() { HASTY_EXIT } else { EXIT_GRACE };
        let hurry = async {
            self.cancel.cancelled().await;
            sleep(HASTY_EXIT).await;
        };
        tokio::select! {
            () = self.session.connection.close(grace) => {}
            () = hurry => {}
        }
        outcome
    }

    async fn converse(&mut self, mut events: Vec<HistoryEvent>) -> Result<TurnOutcome, Fault> {
        loop {
            let stop = self.prompt(&events).await?;
            if self.cancel.is_cancelled() {
                return Ok(TurnOutcome::Cancelled);
            }
            events = std::mem::take(&mut self.unsent);
            let was_silent = self.narrator.finish(events.is_empty());
            if events.is_empty() {
                if let Some(remark) = remark_on(stop, was_silent) {
                    self.narrator.notice(format!("{} {remark}", self.session.title));
                }
                return Ok(TurnOutcome::Completed);
            }
        }
    }

    /// Sends one prompt, and reports what the harness does until it answers.
    async fn prompt(&mut self, events: &[HistoryEvent]) -> Result<StopReason, Fault> {
        let prompt = self.session.prompt(events);
        self.narrator.begin(prompt.through);
        if prompt.lacks_pictures {
            let title = &self.session.title;
            self.narrator.notice(format!(
                "{title} cannot be shown this picture, so it was told only where the file is."
            ));
        }
        let mut answer = self.session.connection.send(PromptRequest::new(self.session.id(), prompt.blocks));
        let cancel = self.cancel;
        let mut overdue = std::pin::pin!(cancel.cancelled().then(|()| sleep(CANCEL_GRACE)));
        let (mut is_interrupted, mut has_finished_a_call) = (false, false);
        let answer = loop {
            has_finished_a_call |= self.report().await;
            // The protocol has no steering. Between two steps, an interruption costs only a request.
            let may_steer =
                has_finished_a_call && self.narrator.is_between_steps() && !self.unsent.is_empty();
            if !is_interrupted && (may_steer || cancel.is_cancelled()) {
                is_interrupted = true;
                _ = self
                    .session
                    .connection
                    .agent
                    .send_notification(CancelNotification::new(self.session.id()));
            }
            if is_interrupted {
                self.verdicts.clear();
            }
            tokio::select! {
                biased;
                () = &mut overdue => return Ok(StopReason::Cancelled),
                () = cancel.cancelled(), if !is_interrupted => {}
                Some(message) = self.steers.recv() => self.unsent.push(message),
                Some((call, question, verdict)) = self.verdicts.next() => {
                    question.answer(verdict.is_ok());
                    if let Err(refusal) = verdict {
                        self.narrator.refuse(&call, refusal);
                    }
                }
                Some(event) = self.session.connection.events.recv() => match event {
                    Event::Update(update) => self.narrator.take(*update),
                    Event::Permission(call, question) => self.ask(*call, *question),
                },
                answer = &mut answer => break answer,
            }
        };
        self.verdicts.clear();
        let stop = match answer {
            Ok(answer) => Ok(answer.stop_reason),
            Err(error) => match self.session.connection.explain(error).await {
                Failure::Broken(fault) => return Err(fault),
                // Some report an interruption as an error.
                Failure::Refused(_) if is_interrupted => Ok(StopReason::Cancelled),
                Failure::Refused(fault) => Err(fault),
            },
        };
        self.session.keep();
        stop
    }

    fn ask(&mut self, call: ToolCallUpdate, question: Question) {
        let id = call.tool_call_id.to_string();
        let Some((tool, arguments)) = self.narrator.question(call) else { return question.answer(true) };
        let (host, leave) = (self.host.clone(), permission::leave(self.start, tool));
        self.verdicts.push(Box::pin(async move {
            let verdict = match leave {
                Leave::Allow => Ok(()),
                Leave::Ask => host.permit(tool, &arguments).await,
                Leave::Deny => {
                    Err(format!("This agent does not have the tool `{tool}`. An admin can add it."))
                }
            };
            (id, question, verdict)
        }));
    }

    /// Sends what the narrator has ready, and says whether a tool's result was among it.
    async fn report(&mut self) -> bool {
        let mut has_result = false;
        for output in self.narrator.outputs() {
            has_result |= matches!(output, Output::ToolResult(_));
            match output {
                Output::Delta(delta) => self.outbox.deltas(vec![delta]).await,
                other => self.outbox.send(other).await,
            }
        }
        has_result
    }
}

/// What the member should know about an answer that is not all it seems. It follows the harness's name.
fn remark_on(stop: StopReason, was_silent: bool) -> Option<&'static str> {
    match stop {
        StopReason::MaxTokens => Some("stopped at the model's token limit. Ask it to go on."),
        StopReason::MaxTurnRequests => Some("stopped at its own limit of steps. Ask it to go on."),
        StopReason::Refusal => Some("stopped because the model refused. Try asking in another way."),
        StopReason::Cancelled => Some("stopped before it was done. Tell it how to go on."),
        _ => was_silent.then_some("finished without an answer. Ask again if you expected one."),
    }
}
