//! How much of a conversation's log a viewer gets.

use std::slice;

use crate::attachments::Attachment;
use crate::conversations::{Event, EventBody, Frame, TokenUsage};

/// An event as a viewer sees it, if at all. Its files are known by their places in the log, so that nothing but a
/// file of a visible event can be asked for.
pub(super) fn event(event: Event, with_work: bool) -> Option<Event> {
    let mut event = Event { body: visible(event.body, with_work)?, ..event };
    let seq = event.seq;
    for (index, file) in files(&mut event.body).iter_mut().enumerate() {
        (file.id, file.path) = (format!("{seq}.{index}"), String::new());
    }
    Some(event)
}

/// A draft is work: it can be a summary of tools' output, or a reply that is then thrown away.
pub(super) fn frame(frame: &Frame, with_work: bool) -> Option<Frame> {
    match frame {
        Frame::Event(stored) => event(stored.clone(), with_work).map(Frame::Event),
        Frame::Delta(_) => with_work.then(|| frame.clone()),
    }
}

/// The `seq` and the index in an id that [`event`] gave a file.
pub(super) fn place(id: &str) -> Option<(u64, usize)> {
    let (seq, index) = id.split_once('.')?;
    Some((seq.parse().ok()?, index.parse().ok()?))
}

/// With its true id.
pub(super) fn file(body: EventBody, index: usize, with_work: bool) -> Option<Attachment> {
    files(&mut visible(body, with_work)?).get(index).cloned()
}

/// Every kind and field is named, so that a new one is not shown before someone has decided that it may be.
fn visible(body: EventBody, with_work: bool) -> Option<EventBody> {
    Some(match body {
        EventBody::User { author: _, text: _, attachments: _ } | EventBody::Shared { file: _ } => body,
        EventBody::Assistant { text, reasoning, tool_calls, partial, model: _, usage: _ } => {
            let (reasoning, tool_calls) =
                if with_work { (reasoning, tool_calls) } else { Default::default() };
            let (model, usage) = (String::new(), TokenUsage::default());
            EventBody::Assistant { text, reasoning, tool_calls, partial, model, usage }
        }
        // Why it ended is for its member, and can name a provider or a budget.
        EventBody::TurnEnded { outcome, cause: _, remedy: _ } => EventBody::ended(outcome),
        EventBody::ToolResult { .. }
        | EventBody::SideCall { .. }
        | EventBody::SideResult { .. }
        | EventBody::Compaction(_)
        | EventBody::Notice { .. } => with_work.then_some(body)?,
    })
}

fn files(body: &mut EventBody) -> &mut [Attachment] {
    match body {
        EventBody::User { attachments, .. } | EventBody::ToolResult { attachments, .. } => attachments,
        EventBody::Shared { file } => slice::from_mut(file),
        _ => &mut [],
    }
}
