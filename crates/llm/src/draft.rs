//! A reply while it is being assembled, whatever its wire.

use std::mem;

use rowhouse_contract::limits::{REPLY_BYTES, TOOL_CALLS_PER_REPLY};
use rowhouse_contract::proto::{AssistantMessage, Delta, DeltaKind, ToolCall, Usage};
use rowhouse_contract::{json, text};
use serde_json::{Map, Value};

use crate::ReplyError;

/// No tool has a longer name, so a longer one is only ever shown in an error.
const NAME_BYTES: usize = 64;

/// Why the model stopped writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    TokenLimit,
    /// The provider's content filter ended the reply.
    Filtered,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// Its call ids are as the server sent them: see [`crate::history::assign_call_ids`].
    pub message: AssistantMessage,
    pub stop: Stop,
}

/// The arguments of a call, which must be a JSON object.
pub fn parse_arguments(text: &str) -> Result<Value, serde_json::Error> {
    json::from_str::<Map<String, Value>>(text).map(Value::Object)
}

#[derive(Default)]
pub(crate) struct Draft {
    message: AssistantMessage,
    deltas: Vec<Delta>,
    bytes: usize,
    /// Set once the model has said why it stopped.
    pub(crate) stop: Option<Stop>,
    /// The server has marked the end of the stream.
    pub(crate) ended: bool,
}

impl Draft {
    /// Counts what an assembler keeps for itself against the size of the reply.
    pub(crate) fn reserve(&mut self, bytes: usize) -> Result<(), ReplyError> {
        self.bytes += bytes;
        if self.bytes > REPLY_BYTES { Err(ReplyError::TooLarge) } else { Ok(()) }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn write(&mut self, kind: DeltaKind, text: &str) -> Result<(), ReplyError> {
        self.reserve(text.len())?;
        match kind {
            DeltaKind::Reasoning => self.message.reasoning.push_str(text),
            _ => self.message.text.push_str(text),
        }
        match self.deltas.last_mut() {
            Some(last) if last.kind() == kind => last.text.push_str(text),
            _ if text.is_empty() => {}
            _ => self.deltas.push(Delta { kind: kind.into(), text: text.to_owned(), ..Delta::default() }),
        }
        Ok(())
    }

    pub(crate) fn take_deltas(&mut self) -> Vec<Delta> {
        mem::take(&mut self.deltas)
    }

    pub(crate) fn reasoning(&self) -> &str {
        &self.message.reasoning
    }

    pub(crate) fn calls(&self) -> &[ToolCall] {
        &self.message.tool_calls
    }

    /// Starts a call, and returns its position.
    pub(crate) fn open_call(&mut self) -> Result<usize, ReplyError> {
        let position = self.calls().len();
        if position == TOOL_CALLS_PER_REPLY {
            return Err(ReplyError::TooManyCalls);
        }
        self.message.tool_calls.push(ToolCall::default());
        Ok(position)
    }

    /// Sets what the call at `position` lacks of `id` and `name`. Servers repeat them, or send them empty.
    pub(crate) fn label_call(&mut self, position: usize, id: &str, name: &str) -> Result<(), ReplyError> {
        let call = &mut self.message.tool_calls[position];
        let mut added = 0;
        for (field, value) in [(&mut call.id, id), (&mut call.name, text::head(name, NAME_BYTES))] {
            if field.is_empty() {
                field.push_str(value);
                added += value.len();
            }
        }
        self.reserve(added)
    }

    /// Adds to a call's arguments: a piece of JSON text, or the whole value.
    pub(crate) fn add_arguments(&mut self, position: usize, piece: &Value) -> Result<(), ReplyError> {
        let text = match piece {
            Value::String(text) => text,
            Value::Null => return Ok(()),
            // Stands in for arguments that are still to come, or for none.
            Value::Object(fields) if fields.is_empty() => return Ok(()),
            whole => &whole.to_string(),
        };
        self.reserve(text.len())?;
        let arguments = &mut self.message.tool_calls[position].arguments;
        if arguments == "{}" && text.starts_with('{') {
            arguments.clear();
        }
        arguments.push_str(text);
        Ok(())
    }

    pub(crate) fn finish(self, replay: Option<Value>, usage: Usage) -> Result<Reply, ReplyError> {
        let stop = match self.stop {
            Some(stop) => stop,
            None if self.bytes == 0 => return Err(ReplyError::Empty),
            None if self.ended => Stop::Finished,
            None => return Err(ReplyError::Cut),
        };
        let mut message = self.message;
        message.replay = replay.map(|replay| replay.to_string()).unwrap_or_default();
        message.usage = Some(usage);

        let mut bytes = message.text.len() + message.reasoning.len() + message.replay.len();
        let count = message.tool_calls.len();
        for (position, call) in message.tool_calls.iter_mut().enumerate() {
            // A call that was cut before its arguments must not pass for one that has none.
            let may_be_cut = stop != Stop::Finished && position + 1 == count;
            if matches!(call.arguments.trim(), "" | "null") && !may_be_cut {
                call.arguments = "{}".to_owned();
            }
            if call.name.is_empty() {
                call.name = "unnamed".to_owned();
            }
            bytes += call.id.len() + call.name.len() + call.arguments.len();
        }
        if bytes > REPLY_BYTES { Err(ReplyError::TooLarge) } else { Ok(Reply { message, stop }) }
    }
}
