//! What a harness is sent: the new messages, after whatever its session lacks.

use agent_client_protocol::v1::schema::{ContentBlock, ImageContent, TextContent};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{HistoryEvent, UserMessage};
use rowhouse_contract::text::{head, tail};

/// A transcript, unless the model's window calls for less. The oldest events are left out to fit.
const TRANSCRIPT_BYTES: usize = 192 << 10;

/// A tool call's arguments or its result, in a transcript.
const TOOL_BYTES: usize = 2 << 10;

#[derive(Default)]
pub(super) struct Prompt {
    pub(super) blocks: Vec<ContentBlock>,
    /// The newest message in it.
    pub(super) through: u64,
    /// It names a picture that it could not hold.
    pub(super) lacks_pictures: bool,
}

pub(super) fn text(text: impl Into<String>) -> ContentBlock {
    ContentBlock::Text(TextContent::new(text))
}

impl Prompt {
    /// Some harnesses join blocks with nothing between them, so each of these ends in an empty line.
    pub(super) fn add_instructions(&mut self, instructions: &str) {
        let lead = "Follow these instructions from now on, in place of any that were given like this before.";
        self.blocks.push(text(format!("{lead}\n<instructions>\n{instructions}\n</instructions>\n\n")));
    }

    /// At a byte a token, a transcript takes about a quarter of the window.
    pub(super) fn add_transcript(&mut self, events: &[&HistoryEvent], context_tokens: u32) {
        let room = if context_tokens == 0 {
            TRANSCRIPT_BYTES
        } else {
            TRANSCRIPT_BYTES.min(context_tokens as usize)
        };
        let transcript = transcript(events, room);
        if !transcript.is_empty() {
            let lead = "You are continuing a conversation. Its tool calls have run already; the new message follows it.";
            self.blocks.push(text(format!("{lead}\n<transcript>\n{transcript}</transcript>\n\n")));
        }
    }

    /// Adds the user messages among `events`.
    pub(super) fn add_messages(&mut self, events: &[HistoryEvent], takes_pictures: bool) {
        for event in events {
            let Some(Kind::User(message)) = &event.kind else { continue };
            let gap = if self.through == 0 { "" } else { "\n\n" };
            self.blocks.push(text(format!("{gap}{}", with_paths(message))));
            self.through = event.seq;
            for picture in message.attachments.iter().filter(|file| file.media_type.starts_with("image/")) {
                if takes_pictures && !picture.data.is_empty() {
                    let data = BASE64_STANDARD.encode(&picture.data);
                    self.blocks.push(ContentBlock::Image(ImageContent::new(data, &picture.media_type)));
                } else {
                    self.lacks_pictures = true;
                }
            }
        }
    }
}

/// Every attached file is in the box too, where a harness can open it with its own tools.
fn with_paths(message: &UserMessage) -> String {
    let paths = message.attachments.iter().map(|file| format!("\n[Attached: {}]", file.path));
    [message.text.clone()].into_iter().chain(paths).collect()
}

/// The newest of `events` that fit in `room` bytes, after the summary of a compaction.
fn transcript(events: &[&HistoryEvent], room: usize) -> String {
    let summary = match events.first().and_then(|event| event.kind.as_ref()) {
        Some(Kind::Compaction(compaction)) => {
            format!("Summary of the start: {}\n", head(&compaction.summary, room / 2))
        }
        _ => String::new(),
    };
    let (mut room, mut entries) = (room.saturating_sub(summary.len()), Vec::new());
    for entry in events.iter().rev().copied().map(entry) {
        if entry.len() > room {
            entries.push(format!("[What came before is left out.]\n{}", tail(&entry, room)));
            break;
        }
        room -= entry.len();
        entries.push(entry);
    }
    [summary].into_iter().chain(entries.into_iter().rev()).collect()
}

fn entry(event: &HistoryEvent) -> String {
    let brief = |text: &str| {
        let start = head(text, TOOL_BYTES);
        format!("{}{}", start.trim_end(), if start.len() < text.len() { " […]" } else { "" })
    };
    match &event.kind {
        Some(Kind::User(message)) => format!("User: {}\n", with_paths(message)),
        Some(Kind::Assistant(reply)) => {
            let said = (!reply.text.is_empty()).then(|| format!("You: {}\n", reply.text));
            let calls = reply
                .tool_calls
                .iter()
                .map(|call| format!("You called {}: {}\n", call.name, brief(&call.arguments)));
            said.into_iter().chain(calls).collect()
        }
        Some(Kind::ToolResult(result)) => {
            format!("{}: {}\n", if result.is_error { "Error" } else { "Result" }, brief(&result.output))
        }
        Some(Kind::Compaction(_)) | None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use rowhouse_contract::proto::Compaction;

    use super::*;

    #[test]
    fn a_transcript_keeps_the_summary_and_the_newest_events_that_fit() {
        let summary = Kind::Compaction(Compaction { summary: "begun".into(), ..Compaction::default() });
        let message = |n| Kind::User(UserMessage { text: format!("取消 {n}"), ..UserMessage::default() });
        let kinds = [summary].into_iter().chain((0..100).map(message));
        let events: Vec<_> = kinds.map(|kind| HistoryEvent { seq: 1, kind: Some(kind) }).collect();
        let events: Vec<_> = events.iter().collect();
        for room in 60..400 {
            let transcript = transcript(&events, room);
            assert!(transcript.starts_with("Summary of the start: begun\n[What came before is left out.]\n"));
            assert!(transcript.ends_with("User: 取消 99\n") && transcript.len() <= room + 32, "{transcript}");
        }
        assert!(!transcript(&events, TRANSCRIPT_BYTES).contains("left out"));
    }
}
