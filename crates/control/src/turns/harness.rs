//! One run of the harness: the call to the guest, from the history to the last output.

use std::time::Duration;

use futures::{StreamExt, stream};
use rowhouse_contract::limits::GUEST_MESSAGE_BYTES;
use rowhouse_contract::proto::turn_input::Kind as Input;
use rowhouse_contract::proto::{
    Cancel, HistoryEvent, Stored, TurnInput, TurnOutput, TurnStart, history_event,
};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Code;

use super::referee::Ruling;
use super::{Brief, Finish, STEERING_MESSAGES, Turn, attachments};
use crate::boxes::HeldBox;
use crate::conversations::EventBody;
use crate::conversations::log;
use crate::library::Stocking;
use crate::time::now;
use crate::{Error, Result};

/// How long a harness may say nothing. It is longer than any tool or model call may take.
const SILENCE: Duration = Duration::from_mins(45);

/// How long a harness gets to obey a cancel, before its call is cut.
const CANCEL_WAIT: Duration = Duration::from_secs(3);

/// All that an honest harness can leave unread: every steering message, a `stored` and a `cancel`.
const INPUT_QUEUE: usize = STEERING_MESSAGES + 2;

impl Turn {
    pub(super) async fn run_harness(&mut self, held: &HeldBox) -> Result<Finish> {
        let opening = self.opening().await?;
        self.deliver_attachments(held).await?;
        let (inputs, queued) = mpsc::channel(INPUT_QUEUE);
        let all_inputs = stream::iter(opening).chain(ReceiverStream::new(queued)).map(turn_input);
        let call = async {
            self.control.stock_library(&self.open, held, Stocking::Thorough).await?;
            let (client, hang_up) = held.dedicated().await?;
            let mut client = client.max_decoding_message_size(GUEST_MESSAGE_BYTES);
            let call = held.promptly(client.run_turn(held.guest.request(all_inputs))).await?;
            Ok((held.explained(call).await?.into_inner(), hang_up))
        };
        let Some((mut outputs, _hang_up)) = self.unless_stopped(call).await? else {
            return Ok(Finish::Cancelled);
        };

        let send = |input| match inputs.try_send(input) {
            Err(mpsc::error::TrySendError::Full(_)) => {
                Err(Error::BoxMisbehaved("stopped reading what it is sent"))
            }
            // A harness that has closed its input says why in its output.
            _ => Ok(()),
        };
        let mut halted = std::pin::pin!(self.halted());
        let mut patience = std::pin::pin!(sleep(SILENCE));
        let mut cancelling = false;
        // The turn is stopped only here, between outputs, and so never between a commit and its broadcast.
        loop {
            tokio::select! {
                biased;
                why = &mut halted => return Err(why),
                () = &mut patience => return Err(Error::BoxMisbehaved("was silent for too long")),
                () = self.cancel.cancelled(), if !cancelling => {
                    cancelling = true;
                    patience.as_mut().reset(Instant::now() + CANCEL_WAIT);
                    send(Input::Cancel(Cancel {}))?;
                }
                Some(message) = self.steering.recv() => self.steer(held, message, &send).await?,
                output = outputs.message() => {
                    let output = match output {
                        Ok(Some(output)) => output,
                        _ if cancelling => return Ok(Finish::Cancelled),
                        Err(status) if status.code() == Code::OutOfRange => {
                            return Err(Error::BoxMisbehaved("sent a message that is too large"));
                        }
                        _ => return Err(held.why_lost().await),
                    };
                    if !cancelling {
                        patience.as_mut().reset(Instant::now() + SILENCE);
                    }
                    if let Some(finish) = self.take(held, output, &send).await? {
                        return Ok(finish);
                    }
                }
            }
        }
    }

    /// The history and the start. The harness keeps nothing between runs.
    async fn opening(&mut self) -> Result<Vec<Input>> {
        let mut history = log::history(&self.control.store, &self.live.id).await?;
        self.fill_attachments(&mut history).await?;
        let compact = self.compact.take();
        if compact.is_some() {
            self.referee.begin_compaction();
        } else {
            let newest_message =
                history.iter().rfind(|event| matches!(event.kind, Some(history_event::Kind::User(_))));
            self.referee.begin_run(newest_message.ok_or(Error::NotFound("conversation"))?.seq);
        }

        let Brief { directory, prompt, no_tools } = self.brief().await?;
        let start = TurnStart {
            model: Some(self.referee.model().clone()),
            compact,
            harness: crate::harnesses::for_turn(self.open.agent(), self.referee.model())?,
            system_prompt: self.system_prompt(prompt).await?,
            tools: if no_tools { Vec::new() } else { self.control.offered_tools(&self.open).await? },
            step_limit: self.referee.steps_left(),
            settings: Some(self.control.box_settings(&self.open).await?),
            conversation_id: self.live.id.to_string(),
            directory,
            environment: self.commit_names().await?,
        };
        Ok(history.into_iter().map(Input::History).chain([Input::Start(start)]).collect())
    }

    async fn take(
        &mut self,
        held: &HeldBox,
        mut output: TurnOutput,
        send: &(impl Fn(Input) -> Result<()> + Sync),
    ) -> Result<Option<Finish>> {
        let viewed = attachments::take_viewed(&mut output);
        match self.referee.judge(output)? {
            Ruling::Ignore => tokio::task::consume_budget().await,
            Ruling::Show(delta) => self.live.state.lock().await.show(delta),
            Ruling::Reply(entry) => {
                let seq = self.store(entry).await?;
                self.warn_of_budgets().await?;
                // The harness is to learn of events in the order of the log.
                while let Ok(message) = self.steering.try_recv() {
                    self.steer(held, message, send).await?;
                }
                send(Input::Stored(Stored { seq }))?;
            }
            Ruling::Store(mut body) => {
                if let (EventBody::ToolResult { attachments, .. }, Some(viewed)) = (&mut body, viewed) {
                    attachments.extend(self.keep_viewed(viewed).await);
                }
                let failed = matches!(body, EventBody::ToolResult { is_error: true, .. });
                self.store(body.into()).await?;
                // Once a cancel is under way, tools fail because of it, and there is no time to ask.
                if failed
                    && !self.cancel.is_cancelled()
                    && let Some(cause) = held.out_of_memory().await
                {
                    self.store(EventBody::Notice { text: cause.to_string() }.into()).await?;
                }
            }
            Ruling::End(Finish::Cancelled) if !self.cancel.is_cancelled() => {
                return Err(Error::BoxMisbehaved("gave up a turn that nobody cancelled"));
            }
            Ruling::End(finish) => return Ok(Some(finish)),
        }
        Ok(None)
    }

    async fn warn_of_budgets(&mut self) -> Result<()> {
        if !self.open.is_own() {
            // Their inbox alone is told: a room is not to see what a person has spent, and nobody watches a scratch box.
            let warn = || self.control.post_budget_warnings(self.open.caller().member());
            return self.despite_outage(warn).await.map(drop);
        }
        let notices = || self.control.budget_notices(self.open.caller().member(), self.step_began);
        for text in self.despite_outage(notices).await? {
            self.store(EventBody::Notice { text }.into()).await?;
        }
        self.step_began = now();
        Ok(())
    }

    /// A message that was stored before the history was read is in that history, and is not sent again.
    async fn steer(
        &mut self,
        held: &HeldBox,
        mut message: HistoryEvent,
        send: &(impl Fn(Input) -> Result<()> + Sync),
    ) -> Result<()> {
        if !self.referee.shows_message(message.seq) {
            return Ok(());
        }
        self.deliver_attachments(held).await?;
        self.fill_attachments(std::slice::from_mut(&mut message)).await?;
        send(Input::Steer(message))
    }
}

fn turn_input(kind: Input) -> TurnInput {
    TurnInput { kind: Some(kind) }
}
