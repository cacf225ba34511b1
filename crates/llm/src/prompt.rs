//! All that one call sends to a model.

use rowhouse_contract::limits::HISTORY_BYTES;
use rowhouse_contract::proto::{HistoryEvent, Model};
use serde_json::Value;

use crate::{Dialect, Wire, anthropic, history, openai};

/// One request body. It has room for a full history and its JSON escapes.
pub const REQUEST_BYTES: usize = 2 * HISTORY_BYTES;

/// A tool as the model is told of it.
#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema of the arguments.
    pub parameters: Value,
}

#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    pub model: &'a Model,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    /// As logged; it need not be well formed.
    pub history: &'a [HistoryEvent],
}

impl Prompt<'_> {
    /// The body of a streaming request.
    pub fn body(&self, dialect: &Dialect) -> Value {
        let mut messages = history::repair(self.history, dialect.wire, &self.model.id, dialect.replay_from);
        dialect.sight.choose(&mut messages);
        match dialect.wire {
            Wire::OpenAi => openai::body(self, &messages, dialect),
            Wire::Anthropic => anthropic::body(self, &messages, dialect),
        }
    }
}
