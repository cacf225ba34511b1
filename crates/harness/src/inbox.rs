//! What the edge tells a turn.

use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_contract::proto::turn_input::Kind;
use rowhouse_contract::proto::{HistoryEvent, TurnInput, TurnStart};
use tokio::sync::{Notify, mpsc};

/// The steering messages that may wait for the next request. Any more are left to the next turn, which
/// finds them in the history.
const WAITING_STEERS: usize = 256;

pub(crate) type Inputs = BoxStream<'static, TurnInput>;

/// Reads the history and the start. There is none if the turn is cancelled first.
pub(crate) async fn opening(inputs: &mut Inputs) -> Option<(Vec<HistoryEvent>, TurnStart)> {
    let mut history = Vec::new();
    loop {
        match inputs.next().await?.kind {
            Some(Kind::History(event) | Kind::Steer(event)) => history.push(event),
            Some(Kind::Start(start)) => return Some((history, start)),
            Some(Kind::Cancel(_)) => return None,
            Some(Kind::Stored(_)) | None => {}
        }
    }
}

/// What has arrived since the start.
pub(crate) struct Inbox<'a> {
    steers: mpsc::Receiver<HistoryEvent>,
    stored: &'a Notify,
}

impl<'a> Inbox<'a> {
    /// An inbox, and the future that fills it, which ends when the edge cancels or goes away.
    pub(crate) fn open(mut inputs: Inputs, stored: &'a Notify) -> (Self, impl Future<Output = ()>) {
        let (sender, steers) = mpsc::channel(WAITING_STEERS);
        let listen = async move {
            while let Some(input) = inputs.next().await {
                match input.kind {
                    // Never waits for room: a cancel may be next in line.
                    Some(Kind::Steer(event)) => drop(sender.try_send(event)),
                    Some(Kind::Stored(_)) => stored.notify_one(),
                    Some(Kind::Cancel(_)) => break,
                    Some(Kind::History(_) | Kind::Start(_)) | None => {}
                }
            }
        };
        (Self { steers, stored }, listen)
    }

    /// Waits until the reply that was last sent is on disk.
    pub(crate) async fn stored(&self) {
        self.stored.notified().await;
    }

    pub(crate) fn has_steers(&self) -> bool {
        !self.steers.is_empty()
    }

    pub(crate) fn take_steers(&mut self) -> impl Iterator<Item = HistoryEvent> {
        std::iter::from_fn(|| self.steers.try_recv().ok())
    }
}
