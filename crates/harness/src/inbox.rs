//! What the edge tells a turn.

use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_contract::proto::turn_input::Kind;
use rowhouse_contract::proto::{HistoryEvent, TurnInput, TurnStart, turn_output};
use tokio::sync::{Mutex, mpsc, watch};

use crate::outbox::Outbox;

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
pub(crate) struct Inbox {
    steers: mpsc::Receiver<HistoryEvent>,
}

/// The edge's word that outputs are on disk, which comes in the order in which they were sent.
#[derive(Default)]
pub(crate) struct Receipts {
    /// Locked for as long as one is waited for, as the edge has room for no more.
    asked_for: Mutex<u64>,
    /// How many have come, and the `seq` in the last.
    received: watch::Sender<(u64, u64)>,
}

impl Receipts {
    /// Sends a reply or a side call, and gives its `seq` once it is on disk.
    pub(crate) async fn store(&self, outbox: &Outbox, output: turn_output::Kind) -> u64 {
        let mut asked_for = self.asked_for.lock().await;
        outbox.send(output).await;
        *asked_for += 1;
        let mut received = self.received.subscribe();
        received.wait_for(|(count, _)| *count >= *asked_for).await.map_or(0, |receipt| receipt.1)
    }

    fn receive(&self, seq: u64) {
        self.received.send_modify(|receipt| *receipt = (receipt.0 + 1, seq));
    }
}

impl Inbox {
    /// An inbox, and the future that fills it, which ends when the edge cancels or goes away.
    pub(crate) fn open(mut inputs: Inputs, receipts: &Receipts) -> (Self, impl Future<Output = ()>) {
        let (sender, steers) = mpsc::channel(WAITING_STEERS);
        let listen = async move {
            while let Some(input) = inputs.next().await {
                match input.kind {
                    // Never waits for room: a cancel may be next in line.
                    Some(Kind::Steer(event)) => drop(sender.try_send(event)),
                    Some(Kind::Stored(stored)) => receipts.receive(stored.seq),
                    Some(Kind::Cancel(_)) => break,
                    Some(Kind::History(_) | Kind::Start(_)) | None => {}
                }
            }
        };
        (Self { steers }, listen)
    }

    pub(crate) fn has_steers(&self) -> bool {
        !self.steers.is_empty()
    }

    pub(crate) fn take_steers(&mut self) -> impl Iterator<Item = HistoryEvent> {
        std::iter::from_fn(|| self.steers.try_recv().ok())
    }
}
