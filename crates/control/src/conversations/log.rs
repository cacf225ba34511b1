//! Reading and writing a conversation's stored events.

use std::ops::RangeInclusive;

use rowhouse_contract::ids::{ConversationId, TurnId};
use rowhouse_contract::limits::HISTORY_BYTES;
use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{self, AssistantMessage, HistoryEvent, ToolResult, UserMessage};
use rowhouse_store::{EventRow, Reader, Store, Writer};

use super::{Entry, Event, EventBody, ReplyContext, TokenUsage, ToolCall, search};
use crate::time::now;
use crate::{Error, Result, Timestamp, attachments};

/// One read of events ends with the event that reaches this size.
const PAGE_BYTES: usize = 4 << 20;

/// Events read at a time by whoever catches up.
const REPLAY_EVENTS: usize = 200;

/// The turns sent to a harness, however small they are.
const HISTORY_TURNS: usize = 2000;

const INTERRUPTED_CALL: &str =
    "The turn ended before this call had a result. It was interrupted, and may or may not have run.";

/// One transaction on a conversation's log.
pub(crate) struct Append<'a> {
    pub(crate) writer: Writer,
    conversation: &'a ConversationId,
    added: Vec<Event>,
}

impl<'a> Append<'a> {
    pub(crate) fn new(writer: Writer, conversation: &'a ConversationId) -> Self {
        Self { writer, conversation, added: Vec::new() }
    }

    /// Returns the event's `seq`.
    pub(crate) async fn add(&mut self, turn: &TurnId, entry: Entry) -> Result<u64> {
        let (at, body) = (now(), serde_json::to_string(&entry)?);
        let seq = self.writer.append_event(self.conversation, turn, at, entry.body.kind(), &body).await?;
        let seq = seq.ok_or(Error::NotFound("conversation"))?;
        if let Some((_, text)) = search::said(&entry.body) {
            search::index(&mut self.writer, self.conversation, seq, text).await?;
        }
        self.added.push(Event { seq, turn: turn.to_string(), at: Timestamp(at), body: entry.body });
        Ok(seq)
    }

    /// Ends a turn, first giving each of its calls that has no result an error as one.
    pub(crate) async fn end_turn(
        &mut self,
        turn: &TurnId,
        partial: Option<Entry>,
        ending: EventBody,
    ) -> Result<()> {
        let results = self.open_calls().await?.into_iter().map(|call| {
            EventBody::ToolResult {
                call_id: call.id,
                output: INTERRUPTED_CALL.into(),
                is_error: true,
                attachments: Vec::new(),
            }
            .into()
        });
        for entry in results.chain(partial).chain([ending.into()]).collect::<Vec<Entry>>() {
            self.add(turn, entry).await?;
        }
        Ok(self.writer.close_turn(self.conversation).await?)
    }

    /// Returns the events once they are on disk.
    pub(crate) async fn commit(self) -> Result<Vec<Event>> {
        self.writer.commit().await?;
        Ok(self.added)
    }

    /// Only the last reply can have any, as none is accepted while a call is open.
    async fn open_calls(&mut self) -> Result<Vec<ToolCall>> {
        let mut open = Vec::new();
        let Some(reply) = self.writer.last_seq_of_kind(self.conversation, "assistant").await? else {
            return Ok(open);
        };
        for row in self.writer.events(self.conversation, reply..=u64::MAX).await? {
            match serde_json::from_str::<Entry>(&row.body)?.body {
                EventBody::Assistant { tool_calls, .. } => open = tool_calls,
                EventBody::ToolResult { call_id, .. } => open.retain(|call| call.id != call_id),
                _ => {}
            }
        }
        Ok(open)
    }
}

/// The first events among `seqs`.
pub(crate) async fn page(
    reader: &mut Reader,
    id: &ConversationId,
    seqs: RangeInclusive<u64>,
    limit: usize,
) -> Result<Vec<Event>> {
    reader.first_events(id, seqs, limit, PAGE_BYTES).await?.into_iter().map(event).collect()
}

/// From `last` backwards, newest first.
pub(crate) async fn page_backwards(
    reader: &mut Reader,
    id: &ConversationId,
    last: u64,
    limit: usize,
) -> Result<Vec<Event>> {
    reader.last_events(id, last, limit, PAGE_BYTES).await?.into_iter().map(event).collect()
}

fn event(row: EventRow) -> Result<Event> {
    let Entry { body, .. } = serde_json::from_str(&row.body)?;
    Ok(Event { seq: row.seq, turn: row.turn_id.to_string(), at: Timestamp(row.at), body })
}

/// The first events among `seqs`, which must hold one.
pub(super) async fn replay(
    reader: &mut Reader,
    id: &ConversationId,
    seqs: RangeInclusive<u64>,
) -> Result<Vec<Event>> {
    let events = page(reader, id, seqs, REPLAY_EVENTS).await?;
    if events.is_empty() { Err(Error::NotFound("conversation")) } else { Ok(events) }
}

/// The last compaction, and of what it does not stand for the open turn and as many whole turns before it as fit
/// in `HISTORY_BYTES`. No query reads further back, so the cost does not grow with the conversation.
pub(crate) async fn history(store: &Store, id: &ConversationId) -> Result<Vec<HistoryEvent>> {
    let mut reader = store.read();
    let (mut history, mut kept_from) = (Vec::new(), 0);
    if let Some(seq) = reader.last_seq_of_kind(id, "compaction").await?
        && let Some(row) = reader.events(id, seq..=seq).await?.pop()
        && let EventBody::Compaction(compaction) = serde_json::from_str::<Entry>(&row.body)?.body
    {
        // A box chose the number, and has no say over what came later.
        kept_from = compaction.keep_from.min(seq);
        history.push(HistoryEvent { seq, kind: Some(Kind::Compaction(compaction.into())) });
    }
    let (mut from, mut bytes) = (None, 0);
    for turn in reader.turn_sizes(id, kept_from, HISTORY_TURNS).await? {
        bytes += turn.bytes;
        if bytes > HISTORY_BYTES && from.is_some() {
            break;
        }
        from = Some(turn.first_seq);
    }
    for row in reader.messages(id, from.unwrap_or(kept_from)).await? {
        let kind = for_harness(serde_json::from_str(&row.body)?);
        history.extend(kind.map(|kind| HistoryEvent { seq: row.seq, kind: Some(kind) }));
    }
    Ok(history)
}

fn for_harness(entry: Entry) -> Option<Kind> {
    match entry.body {
        EventBody::User { text, attachments, .. } => {
            Some(Kind::User(UserMessage { text, attachments: attachments::for_harness(&attachments) }))
        }
        EventBody::Assistant { text, reasoning, tool_calls, usage, .. } => {
            let ReplyContext { model_id, replay, seen_through } = entry.context.unwrap_or_default();
            let TokenUsage { input_tokens, output_tokens, estimated } = usage;
            let call = |ToolCall { id, name, arguments }| proto::ToolCall { id, name, arguments };
            Some(Kind::Assistant(AssistantMessage {
                text,
                reasoning,
                tool_calls: tool_calls.into_iter().map(call).collect(),
                replay,
                model_id,
                seen_through,
                usage: Some(proto::Usage { input_tokens, output_tokens, estimated }),
            }))
        }
        EventBody::ToolResult { call_id, output, is_error, attachments } => {
            Some(Kind::ToolResult(ToolResult {
                call_id,
                output,
                is_error,
                attachments: attachments::for_harness(&attachments),
            }))
        }
        _ => None,
    }
}
