//! A conversation for a model that cannot call tools. Its server refuses even the calls that another model made.

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{AssistantMessage, HistoryEvent, UserMessage};

/// The instructions may speak of tools.
pub(crate) fn system(system: &str) -> String {
    format!("{system}\n\nYou have no tools here: you cannot run commands, open files or save anything.")
        .trim()
        .into()
}

/// The same events, with calls and results as text.
pub(crate) fn history(history: &[HistoryEvent]) -> Vec<HistoryEvent> {
    let retell = |event: &HistoryEvent| match &event.kind {
        Some(Kind::Assistant(reply)) if !reply.tool_calls.is_empty() => {
            let calls =
                reply.tool_calls.iter().map(|call| format!("\n[Called {} {}]", call.name, call.arguments));
            let text = format!("{}{}", reply.text, calls.collect::<String>()).trim().to_owned();
            let reply =
                AssistantMessage { text, seen_through: reply.seen_through, ..AssistantMessage::default() };
            HistoryEvent { seq: event.seq, kind: Some(Kind::Assistant(reply)) }
        }
        Some(Kind::ToolResult(result)) => {
            let text = format!("[The call's result:]\n{}", result.output);
            // With no `seq`, every later reply counts as having seen it.
            HistoryEvent {
                seq: 0,
                kind: Some(Kind::User(UserMessage { text, attachments: result.attachments.clone() })),
            }
        }
        _ => event.clone(),
    };
    history.iter().map(retell).collect()
}
