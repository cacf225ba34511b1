//! Turns in a scratch box. They are ordinary turns, in conversations that are tied to that box.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::ConversationId;
use rowhouse_contract::proto::Fault;
use rowhouse_store::Reader;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Purpose, Scratch, ScratchError};
use crate::access::{AgentBox, OwnConversation};
use crate::conversations::{self, EventBody, NewMessage, Outcome, ToolCall, log};
use crate::{Control, Result};

/// The arguments of all the calls in one report. Later calls have only their names.
const ARGUMENTS_BYTES: usize = 4 << 20;

const EVENTS_IN_A_READ: usize = 200;
const TITLE_CHARS: usize = 200;

/// What the log says of a turn. The box wrote its answer and its calls, so they are as hostile as it is.
pub(crate) struct TurnReport {
    pub(crate) conversation: ConversationId,
    /// The last reply.
    pub(crate) answer: String,
    /// In order, with those of subagents.
    pub(crate) tool_calls: Vec<ToolCall>,
    /// The model's replies.
    pub(crate) steps: u32,
    pub(crate) outcome: Outcome,
    /// Why it did not complete.
    pub(crate) fault: Option<Fault>,
    /// It was cancelled, as its time was up.
    pub(crate) timed_out: bool,
}

impl Scratch {
    /// Makes a conversation that is in no list or search. `instructions` are added to the agent's persona.
    pub(crate) async fn converse(&self, title: &str, instructions: &str) -> Result<OwnConversation> {
        let title: String = title.chars().filter(|it| !it.is_control()).take(TITLE_CHARS).collect();
        let mut writer = self.control.store.write().await?;
        writer.scratch(self.id()).await?.ok_or(ScratchError::Gone)?;
        let id = conversations::add(&mut writer, &self.open).await?;
        writer.tie_to_scratch(&id, self.id()).await?;
        writer.set_title(&id, &title).await?;
        writer.set_instructions(&id, instructions).await?;
        writer.commit().await?;
        self.control.own_conversation(self.caller(), id.as_str()).await
    }

    /// `time` counts from when the box runs. Dropping the future cancels the turn.
    pub(crate) async fn turn_in(
        &self,
        conversation: &OwnConversation,
        prompt: String,
        time: Duration,
    ) -> Result<TurnReport> {
        if conversation.row().scratch_id.as_ref() != Some(self.id()) {
            return Err(ScratchError::Apart.into());
        }
        let _held = self.hold().await?;
        let (open, own, dropped) = (self.open.clone(), conversation.clone(), CancellationToken::new());
        let _cancels = dropped.clone().drop_guard();
        let run = move |control: Arc<Control>| async move {
            let message = NewMessage { text: prompt, attachments: Vec::new() };
            let seq = control.send_message_in(&open, None, &own, message).await?.seq;
            let timed_out = tokio::select! {
                biased;
                () = control.await_turn(own.row()) => return Ok((seq, false)),
                () = dropped.cancelled() => false,
                () = sleep(time) => true,
            };
            // A shutdown interrupts the turn, and the log is to say that.
            if !control.shutdown.is_cancelled() {
                control.cancel_turn(&own).await?;
            }
            Ok((seq, timed_out))
        };
        let (seq, timed_out) = self.control.to_the_end(run).await?;
        let mut report = TurnReport::read(&mut self.control.store.read(), conversation.id(), seq).await?;
        if timed_out && report.outcome == Outcome::Cancelled {
            report.timed_out = true;
            report.fault = Some(Fault::new(
                format!("The turn took longer than its {} seconds.", time.as_secs()),
                "Give it more time, or ask for less in one turn.",
            ));
        }
        Ok(report)
    }
}

impl TurnReport {
    /// Of the turn that the event `from` is in. One whose end is not on disk counts as interrupted.
    async fn read(reader: &mut Reader, id: &ConversationId, mut from: u64) -> Result<Self> {
        let mut report = Self {
            conversation: id.clone(),
            answer: String::new(),
            tool_calls: Vec::new(),
            steps: 0,
            outcome: Outcome::Interrupted,
            fault: None,
            timed_out: false,
        };
        let mut room = ARGUMENTS_BYTES;
        loop {
            let events = log::page(reader, id, from..=u64::MAX, EVENTS_IN_A_READ).await?;
            let Some(last) = events.last() else { return Ok(report) };
            from = last.seq + 1;
            for event in events {
                let calls = match event.body {
                    EventBody::Assistant { text, tool_calls, .. } => {
                        (report.answer, report.steps) = (text, report.steps + 1);
                        tool_calls
                    }
                    EventBody::SideCall { call, .. } => vec![call],
                    EventBody::TurnEnded { outcome, cause, remedy } => {
                        let fault = cause.map(|cause| Fault::new(cause, remedy.unwrap_or_default()));
                        return Ok(Self { outcome, fault, ..report });
                    }
                    _ => Vec::new(),
                };
                for mut call in calls {
                    match room.checked_sub(call.arguments.len()) {
                        Some(left) => room = left,
                        None => call.arguments = String::new(),
                    }
                    report.tool_calls.push(call);
                }
            }
        }
    }
}

impl Control {
    /// Where a member's own message in this conversation is answered.
    pub(crate) async fn box_of_conversation(self: &Arc<Self>, own: &OwnConversation) -> Result<AgentBox> {
        let Some(id) = &own.row().scratch_id else {
            let home = self.own_box(own.caller(), Some(own.row().agent_id.as_str())).await?;
            return Ok(AgentBox::clone(&home));
        };
        match self.scratch_by_id(own.caller(), id).await? {
            Some(Scratch { open, confinement, .. }) if matches!(confinement.purpose, Purpose::Builder(_)) => {
                Ok(open)
            }
            Some(_) => Err(ScratchError::OnlyToRead.into()),
            None => Err(ScratchError::Gone.into()),
        }
    }
}
