//! What a harness can send, in short.

use rowhouse_contract::proto::turn_output::Kind;
use rowhouse_contract::proto::{
    AssistantMessage, Compaction, Delta, DeltaKind, SideCall, SideResult, ToolCall, ToolResult, TurnEnd,
    TurnOutcome,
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

pub(crate) fn compaction(keep_from: u64) -> Kind {
    Kind::Compaction(Compaction { summary: "so far".into(), keep_from, ..Compaction::default() })
}

pub(crate) fn side_call(parent: &str, id: &str) -> Kind {
    Kind::SideCall(SideCall { parent: parent.into(), id: id.into(), ..SideCall::default() })
}

pub(crate) fn side_result(call: &str) -> Kind {
    Kind::SideResult(SideResult { call_id: call.into(), ..SideResult::default() })
}
