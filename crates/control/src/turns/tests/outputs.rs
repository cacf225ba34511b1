//! What a harness can send, in short.

use rowhouse_contract::proto::turn_output::Kind;
use rowhouse_contract::proto::{
    AssistantMessage, Delta, DeltaKind, ToolCall, ToolResult, TurnEnd, TurnOutcome,
};

pub(crate) fn delta(text: &str) -> Kind {
    Kind::Delta(Delta { kind: DeltaKind::Text.into(), text: text.into(), call_id: String::new() })
}

pub(crate) fn tool_delta(call: &str, text: &str) -> Kind {
    Kind::Delta(Delta { kind: DeltaKind::ToolOutput.into(), text: text.into(), call_id: call.into() })
}

pub(crate) fn reply(text: &str, calls: &[&str]) -> Kind {
    let tool_calls = calls.iter().map(|id| ToolCall { id: (*id).into(), ..ToolCall::default() }).collect();
    Kind::Assistant(AssistantMessage { text: text.into(), tool_calls, ..AssistantMessage::default() })
}

pub(crate) fn result(call: &str, output: &str) -> Kind {
    Kind::ToolResult(ToolResult { call_id: call.into(), output: output.into(), ..ToolResult::default() })
}

pub(crate) fn end(outcome: TurnOutcome) -> Kind {
    Kind::End(TurnEnd { outcome: outcome.into(), fault: None })
}
