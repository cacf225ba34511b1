//! What a model is sent of a conversation. It only ever grows at its end, so that providers can cache it, until a
//! compaction puts a summary in the place of its start.

pub(crate) mod parking;
pub(crate) mod tokens;
pub(crate) mod transcript;
mod window;

use std::ops::Range;

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{AssistantMessage, Compaction, HistoryEvent, ToolResult, UserMessage};

pub(crate) use self::window::Window;

/// Past this many events a conversation is compacted however short they are, which bounds the cost of starting a turn.
const MOST_EVENTS: usize = 1000;

/// The events that stay whole in a compaction, however short they are.
const KEPT_EVENTS: usize = 200;

/// The messages without a reply that stay whole in a compaction. Turns that fail leave ever more of them.
const KEPT_UNANSWERED: usize = 8;

pub(crate) struct Context {
    last_compaction: Option<Compaction>,
    /// The place in the log of the compaction that the turn started from, or zero.
    compacted_at: u64,
    /// In the order in which the model meets them. After a compaction, the first is its summary as a message.
    events: Vec<HistoryEvent>,
    /// The highest `seq` that is known to be in the log.
    newest_seq: u64,
}

impl Context {
    pub(crate) fn new(history: Vec<HistoryEvent>) -> Self {
        let mut context = Self { last_compaction: None, compacted_at: 0, events: Vec::new(), newest_seq: 0 };
        // A steering message is logged when it arrives, which may be before a reply that was written without it.
        let (mut waiting, mut follows_reply) = (Vec::<HistoryEvent>::new(), false);
        for event in history {
            match event.kind {
                Some(Kind::Compaction(compaction)) => {
                    context.compacted_at = event.seq;
                    context.replace_start(0, compaction);
                }
                Some(Kind::User(_)) => waiting.push(event),
                Some(Kind::Assistant(AssistantMessage { seen_through, .. })) => {
                    let seen = waiting.extract_if(.., |it| seen_through == 0 || it.seq <= seen_through);
                    context.extend(seen.chain([event]));
                    follows_reply = true;
                }
                Some(Kind::ToolResult(_)) if follows_reply => context.extend([event]),
                // Its call is in the summary, and so is it.
                Some(Kind::ToolResult(_)) | None => {}
            }
        }
        context.extend(waiting);
        context
    }

    pub(crate) fn events(&self) -> &[HistoryEvent] {
        &self.events
    }

    pub(crate) fn last_compaction(&self) -> Option<&Compaction> {
        self.last_compaction.as_ref()
    }

    pub(crate) fn extend(&mut self, events: impl IntoIterator<Item = HistoryEvent>) {
        for event in events {
            self.newest_seq = self.newest_seq.max(event.seq);
            self.events.push(event);
        }
    }

    /// `seq` is the reply's place in the log, or zero if it has none.
    pub(crate) fn add_step(&mut self, seq: u64, reply: AssistantMessage, results: Vec<ToolResult>) {
        self.extend([HistoryEvent { seq, kind: Some(Kind::Assistant(reply)) }]);
        self.extend(results.into_iter().map(|it| HistoryEvent { seq: 0, kind: Some(Kind::ToolResult(it)) }));
    }

    pub(crate) fn exceeds(&self, room: usize) -> bool {
        self.events.len() > MOST_EVENTS || tokens::of_events(&self.events) > room
    }

    /// The newest reply, and the events before it, if no compaction has changed those since it was written.
    pub(crate) fn last_reply(&self) -> Option<(&AssistantMessage, &[HistoryEvent])> {
        self.events.iter().enumerate().rev().find_map(|(at, event)| match &event.kind {
            Some(Kind::Assistant(reply)) if event.seq > self.compacted_at => {
                Some((reply, &self.events[..at]))
            }
            _ => None,
        })
    }

    /// The texts of the messages at the end, which the model has yet to answer.
    pub(crate) fn unanswered(&mut self) -> Vec<&mut String> {
        let from = self.first_unanswered();
        let texts = self.events[from..].iter_mut().filter_map(|event| match &mut event.kind {
            Some(Kind::User(user)) => Some(&mut user.text),
            _ => None,
        });
        texts.collect()
    }

    /// Leaves only the names of the oldest pictures and PDFs, until the context fits `room` or the others take no
    /// more than half of it. Gives their number.
    pub(crate) fn hide_files(&mut self, room: usize) -> usize {
        let excess = tokens::of_events(&self.events).saturating_sub(room).div_ceil(tokens::SHOWN_FILE);
        let lists = self.events.iter_mut().filter_map(|event| match &mut event.kind {
            Some(Kind::User(user)) => Some(&mut user.attachments),
            Some(Kind::ToolResult(result)) => Some(&mut result.attachments),
            _ => None,
        });
        let files = lists.flat_map(|list| list.iter_mut().rev());
        let shown: Vec<_> = files.filter(|file| !file.data.is_empty()).collect();
        let hidden = excess.min(shown.len().saturating_sub(room / 2 / tokens::SHOWN_FILE));
        for file in shown.into_iter().take(hidden) {
            file.data.clear();
        }
        hidden
    }

    /// The events to summarise so that `keep` tokens stay whole, besides the unanswered messages. Results that the
    /// model has yet to see stay too, if they and their calls are within `keep_unseen`. A call and its result are
    /// never parted.
    pub(crate) fn oldest(&self, keep: usize, keep_unseen: usize) -> Range<usize> {
        let (start, end) = (self.first_whole(), self.first_unanswered());
        let ends_in_result = self.events[start..end].last().is_some_and(is_result);
        let (mut cut, mut kept) = (end, 0);
        for at in (start..end).rev().take(KEPT_EVENTS) {
            kept += tokens::of_event(&self.events[at]);
            if kept > if ends_in_result && cut == end { keep_unseen } else { keep } {
                break;
            }
            if !is_result(&self.events[at]) {
                cut = at;
            }
        }
        start..cut
    }

    /// Where the log has the events from `cut` on.
    pub(crate) fn seq_from(&self, cut: usize) -> u64 {
        let known = self.events[cut..].iter().map(|event| event.seq).filter(|&seq| seq > 0);
        known.min().unwrap_or(self.newest_seq + 1)
    }

    /// The summary gets no `seq`. With its compaction's, it would pass for a message that the kept replies had not
    /// seen, and be sent after them.
    pub(crate) fn replace_start(&mut self, cut: usize, compaction: Compaction) {
        self.events.splice(..cut, [message(transcript::opening(&compaction))]);
        self.last_compaction = Some(compaction);
    }

    fn first_whole(&self) -> usize {
        self.last_compaction.is_some().into()
    }

    fn first_unanswered(&self) -> usize {
        let newest = self.events[self.first_whole()..].iter().rev().take(KEPT_UNANSWERED);
        self.events.len() - newest.take_while(|event| matches!(event.kind, Some(Kind::User(_)))).count()
    }
}

/// One of our own, in the user's role.
pub(crate) fn message(text: String) -> HistoryEvent {
    HistoryEvent { seq: 0, kind: Some(Kind::User(UserMessage { text, ..UserMessage::default() })) }
}

fn is_result(event: &HistoryEvent) -> bool {
    matches!(event.kind, Some(Kind::ToolResult(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter an event, counted from 1: a `u`ser's message, an `a`nswer, one that is `b`lind to the message
    /// before it, and a `r`esult. Each is of about a hundred tokens.
    fn context(log: &str) -> Context {
        let event = |(kind, seq): (char, u64)| {
            let text = "x".repeat(300);
            let reply =
                |seen_through| AssistantMessage { text: text.clone(), seen_through, ..Default::default() };
            let kind = match kind {
                'u' => message(text).kind,
                'a' => Some(Kind::Assistant(reply(seq))),
                'b' => Some(Kind::Assistant(reply(seq - 2))),
                _ => Some(Kind::ToolResult(ToolResult { output: text, ..ToolResult::default() })),
            };
            HistoryEvent { seq, kind }
        };
        Context::new(log.chars().zip(1..).map(event).collect())
    }

    #[test]
    fn a_cut_parts_no_call_from_its_results_and_spares_what_is_unanswered() {
        // The log, the tokens to keep, and then the events that go and the first `seq` that stays.
        for (log, keep, keep_unseen, expected) in [
            ("uarrau", 150, 150, (4, 5)),
            ("uarrau", 350, 350, (4, 5)),
            ("uarrau", 450, 450, (1, 2)),
            ("uarrau", 900, 900, (0, 1)),
            ("uararr", 100, 350, (3, 4)),
            ("uararr", 100, 250, (6, 7)),
            ("uaruu", 0, 0, (3, 4)),
            ("uaur", 0, 0, (3, 3)),
            ("uubr", 0, 0, (3, 2)),
            ("uuuuuuuuuu", 0, 0, (2, 3)),
            ("rrua", 0, 0, (2, 5)),
        ] {
            let context = context(log);
            let cut = context.oldest(keep, keep_unseen).end;
            assert_eq!((cut, context.seq_from(cut)), expected, "{log}, {keep}");
        }
    }
}
