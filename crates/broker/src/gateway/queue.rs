//! The queue in front of each provider that has a cap on its calls.
//!
//! A free slot goes to a call that a person waits for before one in the background, then to the box that had the
//! fewest calls here when it came, then to the oldest. So one box's many calls do not keep another's first waiting.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{ListQueuesReply, ListQueuesRequest, ProviderQueue, queues_server};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tonic::{Request, Response, Status};

use super::denial::Denial;
use crate::lock;

/// The calls that wait for one provider: all, and one box's.
const WAITING: usize = 256;
const WAITING_PER_BOX: usize = 16;

/// With a provider's own silence after it, this is still less than the edge allows a harness.
pub(super) const LONGEST_WAIT: Duration = Duration::from_mins(15);

/// A shorter wait is not worth a word to the member. It also covers a box's own last call, which may still be ending.
const UNREMARKABLE_WAIT: Duration = Duration::from_secs(1);

/// By the provider's id. One that has no call has no queue.
#[derive(Default)]
pub(crate) struct Queues(Mutex<HashMap<String, Queue>>);

#[derive(Default)]
struct Queue {
    cap: usize,
    arrivals: u64,
    calls: Vec<Call>,
}

/// The least goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_background: bool,
    earlier_of_box: usize,
    arrival: u64,
}

struct Call {
    from: BoxId,
    rank: Rank,
    /// Gone once it runs.
    start: Option<oneshot::Sender<()>>,
}

/// A call's place, waiting or running. Dropping it gives that up.
pub(super) struct Place {
    queues: Arc<Queues>,
    provider: String,
    rank: Rank,
    started: oneshot::Receiver<()>,
}

impl Queues {
    pub(super) fn join(
        self: &Arc<Self>,
        provider: &str,
        cap: u32,
        from: &BoxId,
        is_background: bool,
    ) -> Result<Place, Denial> {
        let mut queues = lock(&self.0);
        let queue = queues.entry(provider.to_owned()).or_default();
        let own = queue.waiting().filter(|call| call.from == *from);
        if queue.waiting().count() >= WAITING || own.count() >= WAITING_PER_BOX {
            return Err(Denial::QueueFull);
        }
        (queue.cap, queue.arrivals) = (cap as usize, queue.arrivals + 1);
        let earlier =
            queue.calls.iter().filter(|it| it.from == *from && it.rank.is_background == is_background);
        let rank = Rank { is_background, earlier_of_box: earlier.count(), arrival: queue.arrivals };
        let (start, started) = oneshot::channel();
        queue.calls.push(Call { from: from.clone(), rank, start: Some(start) });
        queue.fill();
        Ok(Place { queues: Arc::clone(self), provider: provider.to_owned(), rank, started })
    }
}

impl Queue {
    fn waiting(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| call.start.is_some())
    }

    fn running(&self) -> usize {
        self.calls.len() - self.waiting().count()
    }

    fn fill(&mut self) {
        for _ in self.running()..self.cap {
            let next = self.calls.iter_mut().filter(|call| call.start.is_some()).min_by_key(|call| call.rank);
            let Some(start) = next.and_then(|call| call.start.take()) else { return };
            _ = start.send(());
        }
    }
}

impl Place {
    /// Returns once the call may run.
    pub(super) async fn wait(mut self, is_impatient: bool) -> Result<Self, Denial> {
        let patience = if is_impatient { UNREMARKABLE_WAIT } else { LONGEST_WAIT };
        match timeout(patience, &mut self.started).await {
            Ok(_) => Ok(self),
            Err(_) if is_impatient => Err(Denial::Queued(self.calls_ahead())),
            Err(_) => Err(Denial::QueuedTooLong),
        }
    }

    fn calls_ahead(&self) -> usize {
        let ahead =
            |queue: &Queue| queue.running() + queue.waiting().filter(|it| it.rank < self.rank).count();
        lock(&self.queues.0).get(&self.provider).map_or(0, ahead)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut queues = lock(&self.queues.0);
        let Some(queue) = queues.get_mut(&self.provider) else { return };
        queue.calls.retain(|call| call.rank != self.rank);
        queue.fill();
        if queue.calls.is_empty() {
            queues.remove(&self.provider);
        }
    }
}

#[tonic::async_trait]
impl queues_server::Queues for Queues {
    async fn list_queues(
        &self,
        request: Request<ListQueuesRequest>,
    ) -> Result<Response<ListQueuesReply>, Status> {
        let all = lock(&self.0);
        let describe = |provider_id: String| {
            let queue = all.get(&provider_id)?;
            Some(ProviderQueue {
                provider_id,
                running: queue.running() as u32,
                waiting: queue.waiting().count() as u32,
            })
        };
        let queues = request.into_inner().provider_ids.into_iter().filter_map(describe).collect();
        Ok(Response::new(ListQueuesReply { queues }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_go_first_and_boxes_take_turns() {
        let (queues, ada, bob) = (Arc::new(Queues::default()), BoxId::random(), BoxId::random());
        let arrivals =
            [("a1", &ada), ("title", &bob), ("a2", &ada), ("gone", &ada), ("a3", &ada), ("b1", &bob)];
        let mut places: Vec<_> =
            arrivals.map(|(name, from)| (name, queues.join("p", 1, from, name == "title").unwrap())).into();
        places.retain(|(name, _)| *name != "gone");
        assert_eq!(places.iter().map(|(_, it)| it.calls_ahead()).skip(1).collect::<Vec<_>>(), [4, 2, 3, 1]);

        let mut order = Vec::new();
        while !places.is_empty() {
            let running: Vec<_> =
                places.extract_if(.., |(_, place)| place.started.try_recv().is_ok()).collect();
            assert_eq!(running.len(), 1);
            order.push(running[0].0);
        }
        assert_eq!(order, ["a1", "b1", "a2", "a3", "title"]);
        assert!(lock(&queues.0).is_empty());
    }

    #[test]
    fn one_box_cannot_fill_a_queue() {
        let (queues, ada, bob) = (Arc::new(Queues::default()), BoxId::random(), BoxId::random());
        let _held: Vec<_> =
            (0..=WAITING_PER_BOX).map(|_| queues.join("p", 1, &ada, false).unwrap()).collect();
        assert!(matches!(queues.join("p", 1, &ada, false), Err(Denial::QueueFull)));
        assert!(queues.join("p", 1, &bob, false).is_ok() && queues.join("other", 1, &ada, false).is_ok());
    }
}
