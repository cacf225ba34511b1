//! A conversation as plain text: what goes into a compaction, and what comes out of one.

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{Attachment, Compaction, HistoryEvent};
use rowhouse_llm::parse_arguments;

use super::parking;
use super::tokens::{self, shortened};

/// Of a call's arguments, and of its result. What mattered in them, the agent has said or acted on.
const CALL_TOKENS: usize = 500;

/// The message that stands for all that a compaction has summarised.
pub(super) fn opening(Compaction { summary, request, todo, .. }: &Compaction) -> String {
    let mut text = format!(
        "[The start of this conversation was summarised to make room. Go on from it without remarking on that.]\n\n\
         {summary}"
    );
    for (heading, part) in [("Your to-do list", todo), ("The user's last message up to there", request)] {
        if !part.is_empty() {
            text.push_str(&format!("\n\n[{heading}:]\n{part}"));
        }
    }
    text
}

/// The text of the newest message among `events`.
pub(crate) fn last_request(events: &[HistoryEvent]) -> Option<&str> {
    events.iter().rev().find_map(|event| match &event.kind {
        Some(Kind::User(user)) => Some(user.text.as_str()),
        _ => None,
    })
}

/// The newest to-do list that was written among `events`.
pub(crate) fn last_todo(events: &[HistoryEvent]) -> Option<String> {
    let mut failed = Vec::new();
    for event in events.iter().rev() {
        match &event.kind {
            Some(Kind::ToolResult(result)) if result.is_error => failed.push(&result.call_id),
            Some(Kind::Assistant(reply)) => {
                if let Some(call) =
                    reply.tool_calls.iter().rfind(|it| it.name == "todo" && !failed.contains(&&it.id))
                {
                    return Some(parse_arguments(&call.arguments).ok()?["list"].as_str()?.to_owned());
                }
                failed.clear();
            }
            _ => {}
        }
    }
    None
}

/// Events that are yet to be summarised, a paragraph each.
pub(crate) struct Transcript(Vec<String>);

/// As much of a transcript as one request takes.
pub(crate) struct Part {
    pub(crate) text: String,
    paragraphs: usize,
}

impl Transcript {
    pub(crate) fn of(events: &[HistoryEvent]) -> Self {
        Self(events.iter().filter_map(paragraph).collect())
    }

    /// The oldest `most` tokens, if there are any. What is too much for `parts_left` such parts is skipped first.
    pub(crate) fn next_part(&self, most: usize, parts_left: usize) -> Option<Part> {
        let cost = |paragraph: &String| tokens::of_text(paragraph).min(most / 2) + 1;
        let fitting = |most: usize, paragraphs: &mut dyn Iterator<Item = &String>| {
            let totals = paragraphs.scan(0, |total, paragraph| {
                *total += cost(paragraph);
                Some(*total)
            });
            totals.take_while(|total| *total <= most).count().max(1)
        };
        let skipped = self.0.len().checked_sub(fitting(most * parts_left, &mut self.0.iter().rev()))?;
        let paragraphs = skipped + fitting(most, &mut self.0[skipped..].iter());
        let gap = (skipped > 0).then(|| format!("[{skipped} messages are left out.]"));
        let texts = self.0[skipped..paragraphs].iter().map(|paragraph| shortened(paragraph, most / 2));
        Some(Part { text: gap.into_iter().chain(texts).collect::<Vec<_>>().join("\n\n"), paragraphs })
    }

    pub(crate) fn remove(&mut self, part: &Part) {
        self.0.drain(..part.paragraphs);
    }
}

fn paragraph(event: &HistoryEvent) -> Option<String> {
    let files =
        |files: &[Attachment]| files.iter().map(|it| format!("\n[File: {}]", it.path)).collect::<String>();
    match event.kind.as_ref()? {
        Kind::User(user) => Some(format!("USER: {}{}", user.text, files(&user.attachments))),
        Kind::Assistant(reply) => {
            let calls = reply.tool_calls.iter();
            let calls =
                calls.map(|it| format!("\n[Calls {} {}]", it.name, shortened(&it.arguments, CALL_TOKENS)));
            Some(format!("AGENT: {}{}", reply.text, calls.collect::<String>()))
        }
        Kind::ToolResult(result) => {
            let label = if result.is_error { "TOOL ERROR" } else { "TOOL RESULT" };
            // A parked result names its file in the middle, which is what gets cut.
            let short = shortened(&result.output, CALL_TOKENS);
            let note = parking::note_in(&result.output).filter(|note| !short.contains(note));
            Some(format!("{label}: {short}\n{}", note.unwrap_or_default()).trim_end().to_owned())
        }
        Kind::Compaction(_) => None,
    }
}
