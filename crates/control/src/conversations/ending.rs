//! Ending a turn from outside its task: by a cancel at any edge, or because no edge runs it any more.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use rowhouse_contract::ids::{MemberId, TurnId};
use tokio::time::{Instant, sleep, timeout};

use super::live::Begun;
use super::{EventBody, Live};
use crate::access::OwnConversation;
use crate::{Control, Error, Result};

/// How long a request waits for another edge to end a turn, or to be taken for dead.
const END_WAIT: Duration = Duration::from_secs(45);
const END_POLL: Duration = Duration::from_millis(50);

/// How often an edge looks unprompted for turns that it left open because a commit failed.
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);
const RETRY_WAIT: Duration = Duration::from_secs(1);

pub(super) struct OpenTurn {
    pub(super) id: TurnId,
    /// It will answer no further message.
    pub(super) is_ending: bool,
}

impl Control {
    /// Returns once the turn has ended, or at once if none runs.
    pub async fn cancel_turn(&self, own: &OwnConversation) -> Result<()> {
        self.lives.get(own.row()).cancel_turn().await
    }

    /// Returns once this edge runs no turn in the conversation.
    pub(crate) async fn await_turn(&self, row: &rowhouse_store::ConversationRow) {
        let live = self.lives.get(row);
        let ended = live.state.lock().await.turn.as_ref().map(|turn| turn.ended.clone());
        if let Some(ended) = ended {
            ended.cancelled().await;
        }
    }

    /// For a member who may no longer work. A turn that this misses fails at its next call to a model.
    pub(crate) async fn cancel_turns_of(&self, member: &MemberId) -> Result<()> {
        let rows = self.store.read().running_conversations_of(member).await?;
        self.cancel_turns(&rows).await;
        Ok(())
    }

    pub(crate) async fn cancel_turns(&self, rows: &[rowhouse_store::ConversationRow]) {
        let lives: Vec<_> = rows.iter().map(|row| self.lives.get(row)).collect();
        let outcomes = join_all(lives.iter().map(|live| live.cancel_turn())).await;
        outcomes.into_iter().filter_map(Result::err).for_each(|error| error.log());
    }

    /// Ends the turns that are open in the database though no edge runs them. Nothing of them is run again.
    pub(crate) async fn end_abandoned_turns(&self) -> Result<()> {
        for row in self.store.read().running_conversations_left_to(self.edges.id()).await? {
            let live = self.lives.get(&row);
            if live.state.lock().await.turn.is_some() {
                continue;
            }
            let mut begun = match live.begin().await {
                Err(Error::NotFound(_)) => continue,
                begun => begun?,
            };
            begun.open_turn().await?;
            drop(begun.commit().await?);
        }
        Ok(())
    }

    pub(crate) async fn watch_for_abandoned_turns(self: Arc<Self>) {
        loop {
            let _ = timeout(SWEEP_INTERVAL, self.lives.abandoned_turns_suspected()).await;
            while self.end_abandoned_turns().await.inspect_err(Error::log).is_err() {
                sleep(RETRY_WAIT).await;
            }
        }
    }
}

impl Live {
    /// A turn ends within seconds whatever its box does.
    async fn cancel_turn(&self) -> Result<()> {
        // First what takes no write, so that a turn can be cancelled on a full disk.
        let own = self.state.lock().await.turn.as_ref().map(|turn| {
            turn.cancel.cancel();
            turn.id.clone()
        });
        if let Some(turn) = own.as_ref().filter(|_| !self.edges.are_possible()) {
            return self.await_end(turn).await;
        }
        let mut begun = self.begin().await?;
        let open = begun.open_turn().await?.and(begun.row.open_turn.clone());
        if open.is_some() {
            begun.append.writer.mark_cancelling(&self.id).await?;
        }
        let mut state = begun.commit().await?;
        let Some(turn) = open else { return Ok(()) };
        // The turn may have started on this edge since the first look.
        self.catch_up(&mut state, &mut self.store.read()).await?;
        drop(state);
        self.await_end(&turn).await
    }

    pub(super) async fn await_end(&self, turn: &TurnId) -> Result<()> {
        let own =
            self.state.lock().await.turn.as_ref().filter(|own| own.id == *turn).map(|own| own.ended.clone());
        if let Some(ended) = own {
            ended.cancelled().await;
            return Ok(());
        }
        let give_up = Instant::now() + END_WAIT;
        while let Some(row) = self.store.read().conversation(&self.id).await?
            && row.open_turn.as_ref() == Some(turn)
            && row.turn_edge.as_deref() != Some(self.edges.id())
        {
            if Instant::now() > give_up {
                return Err(Error::PeerDown("edge that runs this turn"));
            }
            sleep(END_POLL).await;
        }
        Ok(())
    }
}

impl Begun<'_> {
    /// The turn that some edge runs. One that is open though none does is ended in this transaction: its edge
    /// is gone, or could not store its end.
    pub(super) async fn open_turn(&mut self) -> Result<Option<OpenTurn>> {
        if let Some(own) = &self.state.turn {
            let is_ending = own.cancel.is_cancelled() || own.lost.is_cancelled();
            return Ok(Some(OpenTurn { id: own.id.clone(), is_ending }));
        }
        let (Some(id), Some(edge)) = (self.row.open_turn.clone(), &self.row.turn_edge) else {
            return Ok(None);
        };
        if edge != self.live.edges.id() && self.append.writer.has_edge(edge).await? {
            return Ok(Some(OpenTurn { id, is_ending: self.row.cancelling }));
        }
        self.append.end_turn(&id, None, EventBody::ended_by(&Error::Interrupted)).await?;
        Ok(None)
    }
}
