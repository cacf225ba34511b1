//! Estimates of what a text costs a model. A box has no tokeniser, so `Window` corrects them by what providers report.

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{Attachment, HistoryEvent};
use rowhouse_contract::text;
use rowhouse_llm::ToolSpec;

/// What a chat template puts around a message, a call or a tool.
const FRAME: usize = 12;

/// A picture or a short PDF that the model is shown.
pub(super) const SHOWN_FILE: usize = 1500;

/// Seven ASCII characters are two tokens, which lies between prose and JSON. Any other character is one.
pub(crate) fn of_text(text: &str) -> usize {
    if text.is_ascii() {
        return (text.len() * 2).div_ceil(7);
    }
    text.chars().map(|c| if c.is_ascii() { 2 } else { 7 }).sum::<usize>().div_ceil(7)
}

pub(crate) fn of_tool(spec: &ToolSpec) -> usize {
    FRAME + of_text(&spec.name) + of_text(&spec.description) + of_text(&spec.parameters.to_string())
}

pub(crate) fn of_events(events: &[HistoryEvent]) -> usize {
    events.iter().map(of_event).sum()
}

pub(crate) fn of_event(event: &HistoryEvent) -> usize {
    let content = match &event.kind {
        Some(Kind::User(user)) => of_text(&user.text) + of_files(&user.attachments),
        Some(Kind::ToolResult(result)) => {
            of_text(&result.call_id) + of_text(&result.output) + of_files(&result.attachments)
        }
        Some(Kind::Assistant(reply)) => {
            let calls = reply.tool_calls.iter();
            let calls = calls.map(|it| FRAME + of_text(&it.id) + of_text(&it.name) + of_text(&it.arguments));
            let reasoning = if reply.replay.is_empty() { 0 } else { of_text(&reply.reasoning) };
            of_text(&reply.text) + reasoning + calls.sum::<usize>()
        }
        Some(Kind::Compaction(_)) | None => 0,
    };
    FRAME + content
}

fn of_files(files: &[Attachment]) -> usize {
    files
        .iter()
        .map(|file| FRAME + of_text(&file.path) + if file.data.is_empty() { 0 } else { SHOWN_FILE })
        .sum()
}

/// A start and a shorter end of `text` that are within `most` tokens together, and do not overlap.
pub(crate) fn ends(text: &str, most: usize) -> (&str, &str) {
    let mut bytes = text.len().min(most * 7 / 2);
    loop {
        let (head, tail) = (text::head(text, bytes - bytes / 3), text::tail(text, bytes / 3));
        let cost = of_text(head) + of_text(tail);
        if cost <= most {
            return (head, tail);
        }
        bytes = bytes * most / cost;
    }
}

/// `text`, or its ends if it is over `most` tokens.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    const GAP: &str = "\n[...]\n";
    if of_text(text) <= most {
        return text.to_owned();
    }
    let (head, tail) = ends(text, most.saturating_sub(of_text(GAP)));
    [head, GAP, tail].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_in_any_script_is_cut_to_any_budget_at_the_borders_of_characters() {
        let mixed = format!("{}取消{}😀", "a".repeat(299), "é b".repeat(40));
        for text in ["取".repeat(200), "plain words ".repeat(50), mixed] {
            for most in 2..of_text(&text) + 2 {
                let short = shortened(&text, most);
                assert!(of_text(&short) <= most && of_text(&short) + 8 > most / 3, "{most}: {short}");
                let (head, tail) = short.split_once("\n[...]\n").unwrap_or((&short, ""));
                assert!(text.starts_with(head) && text.ends_with(tail));
                assert_eq!(short == text, most >= of_text(&text));
            }
        }
    }
}
