//! Turns a conversation's log into messages that every provider accepts.
//!
//! The log holds what happened, in the order it happened: cancelled calls, steering messages, replies of
//! other models. It is never rewritten; it is repaired here, just before each call.

use std::collections::HashSet;

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{
    AssistantMessage, Attachment, HistoryEvent, ToolCall, ToolResult, UserMessage,
};
use rowhouse_contract::{json, text};
use serde_json::{Value, json};

use crate::attachments::{self, File};
use crate::{Wire, parse_arguments};

/// The longest call id that OpenAI takes.
const ID_BYTES: usize = 40;

/// The longest tool name that OpenAI takes.
const NAME_BYTES: usize = 64;

const NO_RESULT: &str = "This call has no result: the turn ended first. It may or may not have run.";
const NO_OUTPUT: &str = "(no output)";
const NO_START: &str = "(Earlier messages are left out.)";
const NO_PROMPT: &str = "Continue.";

#[derive(Debug, PartialEq)]
pub(crate) enum Message<'a> {
    User(&'a str),
    Assistant(Answer<'a>),
    /// Those of the user's message or the results just before it.
    Files(Vec<File<'a>>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Answer<'a> {
    pub(crate) text: &'a str,
    /// Null unless the model that is about to be called wrote it.
    pub(crate) replay: Value,
    pub(crate) calls: Vec<Exchange<'a>>,
}

/// A call together with its result, so that a request cannot hold one without the other.
#[derive(Debug, PartialEq)]
pub(crate) struct Exchange<'a> {
    pub(crate) id: String,
    pub(crate) name: String,
    /// Always an object.
    pub(crate) arguments: Value,
    pub(crate) output: &'a str,
    pub(crate) is_error: bool,
    pub(crate) attachments: &'a [Attachment],
}

/// The messages to send to the model `model_id`. Its replay data is kept from event `replay_from` on.
pub(crate) fn repair<'a>(
    log: &'a [HistoryEvent],
    wire: Wire,
    model_id: &str,
    replay_from: usize,
) -> Vec<Message<'a>> {
    let mut messages = Vec::new();
    let mut unseen: Vec<(u64, &UserMessage)> = Vec::new();
    let mut ids = CallIds { wire, taken: HashSet::new() };
    for (position, event) in log.iter().enumerate() {
        match &event.kind {
            Some(Kind::User(user)) => unseen.push((event.seq, user)),
            Some(Kind::Assistant(reply)) if !is_blank(&reply.text) || !reply.tool_calls.is_empty() => {
                // A reply that no harness wrote, such as an imported one, does not say what it saw.
                let seen =
                    unseen.extract_if(.., |(seq, _)| reply.seen_through == 0 || *seq <= reply.seen_through);
                messages.extend(seen.flat_map(|(_, user)| said(user)));
                let may_replay = reply.model_id == model_id && position >= replay_from;
                let replay = if may_replay { &reply.replay } else { "" };
                let calls = pair(&reply.tool_calls, &log[position + 1..], &mut ids);
                let files = attachments::message(calls.iter().flat_map(|call| call.attachments));
                messages.push(Message::Assistant(Answer {
                    text: &reply.text,
                    replay: json::from_str(replay).unwrap_or_default(),
                    calls,
                }));
                messages.extend(files);
            }
            _ => {}
        }
    }
    messages.extend(unseen.into_iter().flat_map(|(_, user)| said(user)));

    if let Some(Message::Assistant(_)) = messages.first() {
        messages.insert(0, Message::User(NO_START));
    }
    if matches!(messages.last(), Some(Message::Assistant(answer)) if answer.calls.is_empty()) {
        messages.push(Message::User(NO_PROMPT));
    }
    messages
}

fn said(user: &UserMessage) -> impl Iterator<Item = Message<'_>> {
    let text = (!is_blank(&user.text)).then_some(Message::User(&user.text));
    text.into_iter().chain(attachments::message(&user.attachments))
}

/// Gives each call of a new reply an id that no call in `log` has. Some servers send none, and some
/// number their calls from zero in every reply.
pub fn assign_call_ids(reply: &mut AssistantMessage, log: &[HistoryEvent], wire: Wire) {
    let earlier = log.iter().flat_map(|event| match &event.kind {
        Some(Kind::Assistant(reply)) => reply.tool_calls.as_slice(),
        _ => &[],
    });
    let mut ids = CallIds { wire, taken: earlier.map(|call| call.id.clone()).collect() };
    for call in &mut reply.tool_calls {
        call.id = ids.claim(&call.id);
    }
}

/// Gives every call a made-up id, in the place of the one that its model gave it.
pub(crate) fn number_calls(messages: &mut [Message<'_>]) {
    let calls = messages.iter_mut().filter_map(|message| match message {
        Message::Assistant(answer) => Some(&mut answer.calls),
        _ => None,
    });
    for (number, call) in calls.flatten().enumerate() {
        call.id = made_up_id(number);
    }
}

/// Finds each call's result among the events that follow it, up to the next reply.
fn pair<'a>(calls: &[ToolCall], later: &'a [HistoryEvent], ids: &mut CallIds) -> Vec<Exchange<'a>> {
    let mut results: Vec<&ToolResult> = Vec::new();
    for event in later {
        match &event.kind {
            Some(Kind::ToolResult(result)) => results.push(result),
            Some(Kind::Assistant(_)) => break,
            _ => {}
        }
    }
    let exchange = |call: &ToolCall| {
        let result = results.extract_if(.., |result| result.call_id == call.id).next();
        let (output, is_error) = result.map_or((NO_RESULT, true), |result| (&result.output, result.is_error));
        Exchange {
            id: ids.claim(&call.id),
            name: acceptable_name(&call.name),
            // Servers parse the arguments of earlier calls, and refuse the whole request if one is malformed.
            arguments: parse_arguments(&call.arguments)
                .unwrap_or_else(|_| json!({ "malformed_arguments": call.arguments })),
            output: if is_blank(output) { NO_OUTPUT } else { output },
            is_error,
            attachments: result.map_or(&[], |result| result.attachments.as_slice()),
        }
    };
    calls.iter().map(exchange).collect()
}

struct CallIds {
    wire: Wire,
    taken: HashSet<String>,
}

impl CallIds {
    fn claim(&mut self, wanted: &str) -> String {
        let allowed = |c: char| match self.wire {
            Wire::OpenAi | Wire::Responses => c.is_ascii_graphic(),
            Wire::Anthropic => is_word_character(c),
        };
        let acceptable = (1..=ID_BYTES).contains(&wanted.len()) && wanted.chars().all(allowed);
        let mut id = wanted.to_owned();
        let mut number = self.taken.len();
        if !acceptable {
            id = made_up_id(number);
        }
        while !self.taken.insert(id.clone()) {
            id = made_up_id(number);
            number += 1;
        }
        id
    }
}

/// Nine letters and digits, which is the only form that Mistral takes.
fn made_up_id(number: usize) -> String {
    format!("call{number:05}")
}

fn acceptable_name(name: &str) -> String {
    text::head(name, NAME_BYTES).chars().map(|c| if is_word_character(c) { c } else { '_' }).collect()
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}
