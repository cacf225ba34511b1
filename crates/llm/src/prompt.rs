//! All that one call sends to a model.

use rowhouse_contract::limits::HISTORY_BYTES;
use rowhouse_contract::proto::{HistoryEvent, Model};
use serde_json::Value;

use crate::{Dialect, Wire, anthropic, caching, effort, history, openai, responses, tool_less};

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
    /// What the window has left for the reply. It lowers a limit on output, and never adds one.
    pub reply_limit: Option<u32>,
    /// The same for requests that start alike. Empty for one that is not worth caching.
    pub cache_key: &'a str,
}

impl Prompt<'_> {
    /// The body of a streaming request.
    pub fn body(&self, dialect: &Dialect) -> Value {
        let mut dialect = dialect.clone();
        dialect.lower_limit(self.reply_limit);
        let mut body = if self.model.tool_less {
            let (system, history) = (&tool_less::system(self.system), &tool_less::history(self.history));
            Prompt { system, tools: &[], history, ..*self }.on_wire(&dialect)
        } else {
            self.on_wire(&dialect)
        };
        caching::mark(&mut body, &dialect, self.cache_key);
        body
    }

    fn on_wire(&self, dialect: &Dialect) -> Value {
        let mut messages = history::repair(self.history, dialect.wire, &self.model.id, dialect.replay_from);
        dialect.sight.choose(&mut messages);
        if dialect.number_calls {
            history::number_calls(&mut messages);
        }
        let mut body = match dialect.wire {
            Wire::OpenAi => openai::body(self, &messages, dialect),
            Wire::Anthropic => anthropic::body(self, &messages, dialect),
            Wire::Responses => responses::body(self, &messages, dialect),
        };
        effort::add(&mut body, &self.model.reasoning_effort, dialect);
        body
    }
}
