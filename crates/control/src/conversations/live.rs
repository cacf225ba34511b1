//! What is in memory of a conversation while it has a turn or a follower.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use rowhouse_contract::ids::{AgentId, ConversationId, MemberId, TurnId};
use rowhouse_contract::proto::HistoryEvent;
use tokio::sync::{broadcast, mpsc};
use tokio_util::sync::CancellationToken;

use super::log::Append;
use super::{Draft, Frame};
use crate::access::OwnConversation;
use crate::{Result, lock};

/// Frames kept for the slowest follower. One that falls further behind catches up from the log and the draft.
const FOLLOWER_QUEUE: usize = 256;

#[derive(Default)]
pub(crate) struct Lives(Mutex<HashMap<ConversationId, Weak<Live>>>);

pub(crate) struct Live {
    pub(crate) id: ConversationId,
    pub(crate) member: MemberId,
    pub(crate) agent: AgentId,
    /// Cancelled once the conversation has been deleted.
    pub(crate) closed: CancellationToken,
    /// Held from before a write to the log until it is published, and taken before the database's writer.
    /// Under it the log, the draft and the turn agree, so a turn cannot end just as it is steered, and a
    /// follower cannot join between an event's commit and its broadcast.
    pub(crate) state: tokio::sync::Mutex<State>,
}

pub(crate) struct State {
    pub(crate) turn: Option<RunningTurn>,
    draft: Draft,
    frames: broadcast::Sender<Arc<Frame>>,
}

/// The handles by which others reach a turn's task.
pub(crate) struct RunningTurn {
    pub(crate) id: TurnId,
    /// The `seq` of its newest user message.
    pub(crate) newest_message: u64,
    pub(crate) steered: usize,
    pub(crate) steer: mpsc::Sender<HistoryEvent>,
    pub(crate) cancel: CancellationToken,
    pub(crate) ended: CancellationToken,
}

impl Lives {
    pub(super) fn get(&self, own: &OwnConversation) -> Arc<Live> {
        let mut lives = lock(&self.0);
        if let Some(live) = lives.get(own.id()).and_then(Weak::upgrade) {
            return live;
        }
        lives.retain(|_, live| live.strong_count() > 0);
        let state =
            State { turn: None, draft: Draft::default(), frames: broadcast::Sender::new(FOLLOWER_QUEUE) };
        let live = Arc::new(Live {
            id: own.id().clone(),
            member: own.row().member_id.clone(),
            agent: own.row().agent_id.clone(),
            closed: CancellationToken::new(),
            state: state.into(),
        });
        lives.insert(live.id.clone(), Arc::downgrade(&live));
        live
    }

    pub(crate) fn matching(&self, test: impl Fn(&Live) -> bool) -> Vec<Arc<Live>> {
        lock(&self.0).values().filter_map(Weak::upgrade).filter(|live| test(live)).collect()
    }

    /// Ends the turns and streams of conversations that have been deleted.
    pub(crate) fn close(&self, test: impl Fn(&Live) -> bool) {
        self.matching(test).iter().for_each(|live| live.closed.cancel());
    }
}

impl Live {
    /// Returns once the turn has ended, which a turn does within seconds whatever its box does.
    pub(crate) async fn cancel_turn(&self) {
        let ended = self.state.lock().await.turn.as_ref().map(|turn| {
            turn.cancel.cancel();
            turn.ended.clone()
        });
        if let Some(ended) = ended {
            ended.cancelled().await;
        }
    }
}

impl State {
    pub(crate) fn draft(&self) -> &Draft {
        &self.draft
    }

    pub(super) fn subscribe(&self) -> broadcast::Receiver<Arc<Frame>> {
        self.frames.subscribe()
    }

    /// Never waits for a follower.
    pub(crate) fn publish(&mut self, frame: Frame) {
        self.draft.apply(&frame);
        // It fails only if nobody follows.
        let _ = self.frames.send(Arc::new(frame));
    }

    pub(crate) async fn commit(&mut self, append: Append<'_>) -> Result<()> {
        append.commit().await?.into_iter().for_each(|event| self.publish(Frame::Event(event)));
        Ok(())
    }

    /// For when a turn's end could not be stored: its followers would wait for it for ever.
    pub(crate) fn drop_followers(&mut self) {
        self.draft = Draft::default();
        self.frames = broadcast::Sender::new(FOLLOWER_QUEUE);
    }
}
