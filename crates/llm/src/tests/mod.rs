//! Tests of the crate as its callers see it: bytes or a log in, a reply or a request out.

mod attachments;
mod context;
mod refusals;
mod requests;
mod streams;

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{
    Api, AssistantMessage, HistoryEvent, Model, ToolCall, ToolResult, UserMessage,
};
use serde_json::Value;

use crate::{Dialect, Prompt, Wire};

fn model(wire: Wire) -> Model {
    Model { id: "ours".to_owned(), name: "m".to_owned(), api: Api::from(wire).into(), ..Model::default() }
}

fn prompt<'a>(model: &'a Model, history: &'a [HistoryEvent]) -> Prompt<'a> {
    Prompt { model, system: "", tools: &[], history, reply_limit: None, cache_key: "conv_1" }
}

fn body(model: &Model, history: &[HistoryEvent]) -> Value {
    prompt(model, history).body(&Dialect::new(model).unwrap())
}

/// Numbers the events from 1.
fn log(kinds: impl IntoIterator<Item = Kind>) -> Vec<HistoryEvent> {
    (1..).zip(kinds).map(|(seq, kind)| HistoryEvent { seq, kind: Some(kind) }).collect()
}

fn user(text: &str) -> Kind {
    Kind::User(UserMessage { text: text.to_owned(), attachments: Vec::new() })
}

fn assistant(text: &str, call_ids: &[&str], seen_through: u64) -> Kind {
    let call =
        |id: &&str| ToolCall { id: (*id).to_owned(), name: "shell".to_owned(), arguments: "{}".to_owned() };
    let tool_calls = call_ids.iter().map(call).collect();
    Kind::Assistant(AssistantMessage {
        text: text.to_owned(),
        tool_calls,
        seen_through,
        ..Default::default()
    })
}

fn result(call_id: &str, output: &str) -> Kind {
    Kind::ToolResult(ToolResult {
        call_id: call_id.to_owned(),
        output: output.to_owned(),
        ..ToolResult::default()
    })
}
