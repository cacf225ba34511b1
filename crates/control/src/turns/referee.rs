//! Decides what each output of a harness may do to its conversation. It trusts nothing, and does no I/O.

mod context;

use std::collections::{HashMap, HashSet};

use rowhouse_contract::limits::{REPLY_BYTES, TOOL_CALLS_PER_REPLY, TOOL_DELTA_BYTES, TOOL_OUTPUT_BYTES};
use rowhouse_contract::proto::turn_output::Kind;
use rowhouse_contract::proto::{self, AssistantMessage, Model, ToolResult, TurnEnd, TurnOutcome, TurnOutput};
use rowhouse_contract::text::head;

use super::Finish;
use crate::conversations::{Delta, DeltaKind, Draft, Entry, EventBody, ReplyContext, TokenUsage, ToolCall};
use crate::fields::{guest_fault, guest_words};
use crate::usage::plausible_tokens;
use crate::{Error, Result};

/// What one turn may add to the database.
const TURN_EVENTS: usize = 10_000;
const TURN_STORED_BYTES: usize = 64 << 20;

/// What one turn may stream. Each delta counts `DELTA_COST` bytes more, which bounds their number too.
const TURN_DELTA_BYTES: usize = 256 << 20;
const DELTA_COST: usize = 64;

const TURN_NOTICES: usize = 500;

/// An id is repeated in each delta of its call.
const CALL_ID_BYTES: usize = 1 << 10;

#[derive(Debug, PartialEq)]
pub(super) enum Ruling {
    Ignore,
    Show(Delta),
    /// To be stored, and then acknowledged.
    Reply(Entry),
    Store(EventBody),
    End(Finish),
}

pub(super) struct Referee {
    model: Model,
    step_limit: u32,
    steps: u32,
    /// A run that is only to compact replies by doing so.
    is_to_compact: bool,
    replied_in_run: bool,
    /// The newest user message that the harness has been sent, and the newest that its model has seen.
    shown_through: u64,
    seen_through: u64,
    used_call_ids: HashSet<String>,
    /// The calls that have no result yet, with the bytes of live output that each has shown.
    open_calls: HashMap<String, usize>,
    open_side_calls: HashSet<String>,
    draft_bytes: usize,
    delta_bytes: usize,
    stored_bytes: usize,
    events: usize,
    notices: usize,
}

impl Referee {
    pub(super) fn new(model: Model, step_limit: u32) -> Self {
        Self {
            model,
            step_limit,
            steps: 0,
            is_to_compact: false,
            replied_in_run: false,
            shown_through: 0,
            seen_through: 0,
            used_call_ids: HashSet::new(),
            open_calls: HashMap::new(),
            open_side_calls: HashSet::new(),
            draft_bytes: 0,
            delta_bytes: 0,
            stored_bytes: 0,
            events: 0,
            notices: 0,
        }
    }

    pub(super) fn model(&self) -> &Model {
        &self.model
    }

    pub(super) fn steps_left(&self) -> u32 {
        self.step_limit - self.steps
    }

    pub(super) fn seen_through(&self) -> u64 {
        self.seen_through
    }

    /// A run starts with a history whose newest user message is `newest_message`.
    pub(super) fn begin_run(&mut self, newest_message: u64) {
        (self.shown_through, self.seen_through, self.replied_in_run) =
            (newest_message, newest_message, false);
        self.is_to_compact = false;
        self.open_side_calls.clear();
    }

    /// Notes a steering message, and says whether it is new to the harness.
    pub(super) fn shows_message(&mut self, seq: u64) -> bool {
        let is_new = seq > self.shown_through;
        self.shown_through = self.shown_through.max(seq);
        is_new
    }

    /// An error ends the turn.
    pub(super) fn judge(&mut self, output: TurnOutput) -> Result<Ruling> {
        match output.kind.ok_or(Error::BoxMisbehaved("sent an output of no known kind"))? {
            Kind::Delta(delta) => self.delta(delta),
            Kind::Assistant(reply) => self.reply(reply),
            Kind::ToolResult(result) => self.tool_result(result),
            Kind::Notice(text) => self.notice(&text),
            Kind::Fallback(fallback) => self.fall_back(&fallback),
            Kind::End(end) => self.end(end),
            Kind::Compaction(compaction) => self.compaction(compaction),
            Kind::SideCall(call) => self.side_call(call),
            Kind::SideResult(result) => self.side_result(result),
        }
    }

    /// The unfinished reply of a turn that is ending, if there is one.
    pub(super) fn partial_reply(&self, draft: &Draft) -> Option<Entry> {
        let (text, reasoning) =
            (draft.text(DeltaKind::Text).to_owned(), draft.text(DeltaKind::Reasoning).to_owned());
        let is_empty = text.is_empty() && reasoning.is_empty();
        (!is_empty)
            .then(|| self.stamped(AssistantMessage { text, reasoning, ..AssistantMessage::default() }, true))
    }

    fn delta(&mut self, delta: proto::Delta) -> Result<Ruling> {
        let proto::Delta { kind, text, call_id } = delta;
        self.delta_bytes += text.len() + call_id.len() + DELTA_COST;
        if self.delta_bytes > TURN_DELTA_BYTES {
            return Err(Error::TurnTooLong);
        }
        let kind = match proto::DeltaKind::try_from(kind) {
            _ if text.is_empty() => return Ok(Ruling::Ignore),
            Ok(proto::DeltaKind::Text) => DeltaKind::Text,
            Ok(proto::DeltaKind::Reasoning) => DeltaKind::Reasoning,
            Ok(proto::DeltaKind::ToolOutput) => return Ok(self.tool_output(call_id, text)),
            Err(_) => return Err(Error::BoxMisbehaved("sent a delta of no known kind")),
        };
        self.require_room_for_reply()?;
        self.draft_bytes += text.len();
        if self.draft_bytes > REPLY_BYTES {
            return Err(Error::BoxMisbehaved("sent a reply that is too large"));
        }
        Ok(Ruling::Show(Delta::new(kind, None, text)))
    }

    /// Output can honestly arrive just after its call's result, and nothing is lost by dropping it.
    fn tool_output(&mut self, call_id: String, text: String) -> Ruling {
        let Some(shown) = self.open_calls.get_mut(&call_id) else { return Ruling::Ignore };
        *shown += text.len();
        if *shown > TOOL_DELTA_BYTES {
            return Ruling::Ignore;
        }
        Ruling::Show(Delta::new(DeltaKind::ToolOutput, Some(call_id), text))
    }

    fn reply(&mut self, reply: AssistantMessage) -> Result<Ruling> {
        self.require_room_for_reply()?;
        let calls =
            reply.tool_calls.iter().map(|call| call.id.len() + call.name.len() + call.arguments.len());
        let bytes = reply.text.len() + reply.reasoning.len() + reply.replay.len() + calls.sum::<usize>();
        if bytes > REPLY_BYTES || reply.tool_calls.len() > TOOL_CALLS_PER_REPLY {
            return Err(Error::BoxMisbehaved("sent a reply that is too large"));
        }
        self.spend(bytes)?;
        for call in &reply.tool_calls {
            if !(1..=CALL_ID_BYTES).contains(&call.id.len()) || !self.used_call_ids.insert(call.id.clone()) {
                return Err(Error::BoxMisbehaved("sent a tool call without an id of its own"));
            }
            self.open_calls.insert(call.id.clone(), 0);
        }
        (self.steps, self.replied_in_run, self.draft_bytes) = (self.steps + 1, true, 0);
        self.seen_through = reply.seen_through.clamp(self.seen_through, self.shown_through);
        Ok(Ruling::Reply(self.stamped(reply, false)))
    }

    fn tool_result(&mut self, result: ToolResult) -> Result<Ruling> {
        let ToolResult { call_id, output, is_error, .. } = result;
        self.open_calls
            .remove(&call_id)
            .ok_or(Error::BoxMisbehaved("sent a result for no open tool call"))?;
        let output = head(&output, TOOL_OUTPUT_BYTES).to_owned();
        self.spend(call_id.len() + output.len())?;
        Ok(Ruling::Store(EventBody::ToolResult { call_id, output, is_error, attachments: Vec::new() }))
    }

    fn notice(&mut self, text: &str) -> Result<Ruling> {
        (self.notices, self.draft_bytes) = (self.notices + 1, 0);
        if self.notices > TURN_NOTICES {
            return Err(Error::BoxMisbehaved("sent too many notices"));
        }
        let text = guest_words(text);
        self.spend(text.len())?;
        Ok(Ruling::Store(EventBody::Notice { text }))
    }

    /// A box can only go down the chain that it was granted, and the member is always told.
    fn fall_back(&mut self, fallback: &proto::Fallback) -> Result<Ruling> {
        let position = self.model.fallbacks.iter().position(|next| next.id == fallback.model_id);
        let position = position.ok_or(Error::BoxMisbehaved("fell back to a model that is no fallback"))?;
        let fallbacks = self.model.fallbacks.split_off(position + 1);
        let next = Model { fallbacks, ..self.model.fallbacks.swap_remove(position) };
        let text = format!("Switched from `{}` to `{}`. {}", self.model.name, next.name, fallback.cause);
        self.model = next;
        self.notice(&text)
    }

    fn end(&self, end: TurnEnd) -> Result<Ruling> {
        match end.outcome() {
            // Without a reply in each run, a box could be run again and again for one steering message.
            TurnOutcome::Completed
                if self.replied_in_run && self.open_calls.is_empty() && self.draft_bytes == 0 =>
            {
                Ok(Ruling::End(Finish::Completed))
            }
            TurnOutcome::Completed => Err(Error::BoxMisbehaved("called a turn complete before it was")),
            TurnOutcome::Cancelled => Ok(Ruling::End(Finish::Cancelled)),
            TurnOutcome::StepLimit => Err(Error::StepLimit(self.step_limit)),
            TurnOutcome::Failed => Err(match end.fault.filter(|fault| !fault.cause.is_empty()) {
                Some(fault) => Error::HarnessFailed(guest_fault(fault)),
                None => Error::BoxMisbehaved("failed without saying why"),
            }),
        }
    }

    fn require_room_for_reply(&self) -> Result<()> {
        if !self.open_calls.is_empty() {
            return Err(Error::BoxMisbehaved("began a reply before its tool calls had results"));
        }
        if self.steps_left() == 0 { Err(Error::StepLimit(self.step_limit)) } else { Ok(()) }
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        (self.events, self.stored_bytes) = (self.events + 1, self.stored_bytes + bytes);
        if self.events > TURN_EVENTS || self.stored_bytes > TURN_STORED_BYTES {
            Err(Error::TurnTooLong)
        } else {
            Ok(())
        }
    }

    /// Which model wrote a reply, and what it had seen, are for us to say.
    fn stamped(&self, reply: AssistantMessage, partial: bool) -> Entry {
        let AssistantMessage { text, reasoning, tool_calls, replay, usage, .. } = reply;
        let usage = usage.unwrap_or_default();
        let call = |proto::ToolCall { id, name, arguments }| ToolCall { id, name, arguments };
        let body = EventBody::Assistant {
            text,
            reasoning,
            tool_calls: tool_calls.into_iter().map(call).collect(),
            model: self.model.name.clone(),
            partial,
            usage: TokenUsage {
                input_tokens: plausible_tokens(usage.input_tokens),
                output_tokens: plausible_tokens(usage.output_tokens),
                estimated: usage.estimated,
            },
        };
        let context =
            ReplyContext { model_id: self.model.id.clone(), replay, seen_through: self.seen_through };
        Entry { body, context: Some(context) }
    }
}

#[cfg(test)]
mod tests;
