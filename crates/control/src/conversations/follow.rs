//! Following a conversation: its log, then its draft, then what happens, with no gap and nothing twice.

use std::sync::Arc;

use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::sync::broadcast::error::RecvError;

use super::draft::Progress;
use super::{Frame, Live, log};
use crate::access::SeenConversation;
use crate::slots::{STREAMS, Slot};
use crate::{Control, Error, Result};

/// Ends only when the conversation is deleted, the caller is revoked or no longer sees its chat, or something fails.
pub type Frames = BoxStream<'static, Arc<Frame>>;

impl Control {
    /// Starts after the event `after`.
    pub fn follow(self: &Arc<Self>, seen: &SeenConversation, after: u64) -> Result<Frames> {
        let slot = self.slots.take(&seen.caller().member().id, STREAMS)?;
        Ok(self.follow_in(slot, seen, after))
    }

    pub(crate) fn follow_in(self: &Arc<Self>, slot: Slot, seen: &SeenConversation, after: u64) -> Frames {
        let live = self.lives.get(seen.row());
        let closed = live.closed.clone().cancelled_owned();
        let (control, caller, chat) = (self.clone(), seen.caller().clone(), seen.row().chat_id.clone());
        let hidden = async move {
            match chat {
                Some(chat) => _ = control.chat_hidden(&caller, &chat).await,
                None => std::future::pending().await,
            }
        };
        let frames = frames(live, after, slot)
            .filter_map(|frame| std::future::ready(frame.inspect_err(Error::log).ok()));
        seen.caller().until_revoked(frames.take_until(closed).take_until(hidden).boxed())
    }
}

fn frames(live: Arc<Live>, mut seq: u64, slot: Slot) -> BoxStream<'static, Result<Arc<Frame>>> {
    Box::pin(async_stream::try_stream! {
        let _slot = slot;
        let mut progress = Progress::default();
        // The first round is the join. A further one catches up with what was missed by being slow.
        loop {
            let (last_seq, draft, mut fresh) = {
                let mut state = live.state.lock().await;
                live.catch_up(&mut state, &mut live.store.read()).await?;
                let fresh = state.frames.subscribe();
                live.ask_for_draft(&mut state);
                (state.seq, state.draft().clone(), fresh)
            };
            while seq < last_seq {
                let events = log::replay(&mut live.store.read(), &live.id, seq + 1..=last_seq).await?;
                seq = events.last().map_or(last_seq, |last| last.seq);
                for frame in events.into_iter().map(Frame::Event) {
                    progress.note(&frame);
                    yield Arc::new(frame);
                }
            }
            seq = last_seq;
            for frame in progress.lacking(draft).into_iter().map(Frame::Delta) {
                progress.note(&frame);
                yield Arc::new(frame);
            }
            loop {
                let frame = match fresh.recv().await {
                    Ok(frame) => frame,
                    Err(RecvError::Lagged(_)) => break,
                    Err(RecvError::Closed) => return,
                };
                if let Frame::Event(event) = &*frame {
                    seq = event.seq;
                }
                progress.note(&frame);
                yield frame;
            }
        }
    })
}
