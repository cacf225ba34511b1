//! Which connection makes way when there are too many.
//!
//! A client that is slow to send or to read costs nothing until a newcomer needs its place. So no transfer needs a
//! least speed, and yet no one network can lock others out by holding connections open.

use std::collections::HashMap;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::response::Response;
use hyper::body::{Frame, SizeHint};
use rowhouse_control::accounts::network_of;
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::timeout;

/// A shorter wait may be only the network's delay, or ours in getting round to the connection.
const GRACE: Duration = Duration::from_secs(1);

/// A network that keeps more connections than this waiting has no such grace, or it could hold them by a trickle.
const SHARE: usize = 64;

/// How often a newcomer looks again, while no connection can make way.
const LOOK_GAP: Duration = Duration::from_millis(100);

/// Dropping it cuts every connection.
pub(crate) struct Crowd {
    most: usize,
    grace: Duration,
    share: usize,
    tasks: JoinSet<()>,
    places: HashMap<Id, Place>,
}

struct Place {
    wait: Wait,
    task: AbortHandle,
}

impl Crowd {
    pub(crate) fn new(most: usize) -> Self {
        Self { most, grace: GRACE, share: SHARE, tasks: JoinSet::new(), places: HashMap::new() }
    }

    /// Starts to serve a connection, as soon as there is room for it.
    pub(crate) async fn admit<F>(&mut self, from: IpAddr, serve: impl FnOnce(Wait) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        while self.tasks.len() >= self.most {
            if let Some(slowest) = self.slowest().and_then(|id| self.places.remove(&id)) {
                slowest.task.abort();
            }
            _ = timeout(LOOK_GAP, self.see_one_off()).await;
        }
        let state =
            State { network: network_of(from), is_busy: false, lacks_body: false, since: Instant::now() };
        let wait = Wait(Arc::new(Mutex::new(state)));
        let task = self.tasks.spawn(serve(wait.clone()));
        self.places.insert(task.id(), Place { wait, task });
    }

    /// Returns when a connection has ended.
    pub(crate) async fn see_one_off(&mut self) {
        let Some(ended) = self.tasks.join_next_with_id().await else { return std::future::pending().await };
        self.places.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
    }

    /// In the network that keeps most connections waiting, the one that has waited longest.
    fn slowest(&self) -> Option<Id> {
        let (mut networks, now) = (HashMap::<IpAddr, (usize, Duration, Id)>::new(), Instant::now());
        for (&id, place) in &self.places {
            let Some((network, since)) = place.wait.waiting() else { continue };
            let waited = now.duration_since(since);
            let (count, longest, slowest) = networks.entry(network).or_insert((0, waited, id));
            *count += 1;
            if waited > *longest {
                (*longest, *slowest) = (waited, id);
            }
        }
        let (count, longest, id) =
            networks.into_values().max_by_key(|&(count, longest, _)| (count, longest))?;
        (longest >= self.grace || count > self.share).then_some(id)
    }
}

/// Whether a connection waits for its client: for a request, for more of its body, or to read the response.
#[derive(Clone)]
pub(crate) struct Wait(Arc<Mutex<State>>);

struct State {
    /// That of its latest request's client, who may be behind a proxy.
    network: IpAddr,
    /// A response, or the next piece of one, is being made.
    is_busy: bool,
    lacks_body: bool,
    /// When either last changed.
    since: Instant,
}

#[derive(Clone, Copy)]
enum Part {
    Request,
    Response,
}

impl Wait {
    pub(crate) fn serves(&self, client: IpAddr) {
        self.state().network = network_of(client);
    }

    pub(crate) fn begin(&self, request: Request) -> Request {
        self.note(Part::Response, true);
        request.map(|body| self.watch(Part::Request, body))
    }

    pub(crate) fn answer(&self, response: Response) -> Response {
        self.note(Part::Response, false);
        response.map(|body| self.watch(Part::Response, body))
    }

    fn watch(&self, part: Part, body: Body) -> Body {
        Body::new(Watched { body, part, wait: self.clone() })
    }

    fn note(&self, part: Part, is_awaited: bool) {
        let state = &mut *self.state();
        let flag = match part {
            Part::Request => &mut state.lacks_body,
            Part::Response => &mut state.is_busy,
        };
        if std::mem::replace(flag, is_awaited) != is_awaited {
            state.since = Instant::now();
        }
    }

    /// For whom it waits, and since when.
    fn waiting(&self) -> Option<(IpAddr, Instant)> {
        let state = self.state();
        (state.lacks_body || !state.is_busy).then_some((state.network, state.since))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// hyper asks for the next piece of a response only while it has room, so a client that does not read shows too.
struct Watched {
    body: Body,
    part: Part,
    wait: Wait,
}

impl HttpBody for Watched {
    type Data = bytes::Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, Self::Error>>> {
        // So that a piece which is ready at once counts as progress.
        self.wait.note(self.part, true);
        let frame = Pin::new(&mut self.body).poll_frame(context);
        self.wait.note(self.part, frame.is_pending());
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.wait.note(self.part, false);
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, StreamExt, stream};
    use tokio::sync::oneshot;

    use super::*;

    /// A connection that never ends by itself.
    struct Open {
        wait: Wait,
        cut: oneshot::Receiver<()>,
    }

    async fn open(crowd: &mut Crowd, from: &str) -> Open {
        let ((lives, cut), mut given) = (oneshot::channel(), None);
        let serve = |wait| {
            given = Some(wait);
            std::future::pending().map(move |()| drop(lives))
        };
        crowd.admit(from.parse().unwrap(), serve).await;
        Open { wait: given.unwrap(), cut }
    }

    fn is_cut(open: &mut Open) -> bool {
        open.cut.try_recv() == Err(oneshot::error::TryRecvError::Closed)
    }

    /// A body that has one piece, and then keeps its reader waiting.
    fn halting() -> Body {
        Body::from_stream(stream::iter([Ok::<_, axum::Error>("piece")]).chain(stream::pending()))
    }

    fn read(body: Body, pieces: usize) -> impl Sized {
        let mut body = body.into_data_stream();
        (0..pieces).for_each(|_| _ = body.next().now_or_never());
        body
    }

    #[tokio::test]
    async fn those_that_wait_for_their_client_make_way_and_a_crowd_s_go_first() {
        let mut crowd = Crowd::new(6);
        let mut idle = open(&mut crowd, "192.0.2.1").await;
        let mut all = Vec::new();
        for host in 0..5 {
            all.push(open(&mut crowd, &format!("2001:db8::{host}")).await);
        }
        let begin = |at: usize, body: Body| all[at].wait.begin(Request::new(body)).into_body();
        let answer = |at: usize| all[at].wait.answer(Response::new(halting())).into_body();
        // A long command, a quiet stream, a stalled upload and a stalled download. The last has sent nothing.
        [0, 1, 3].into_iter().for_each(|at| drop(begin(at, Body::empty())));
        let _bodies = [read(answer(1), 2), read(begin(2, halting()), 2), read(answer(3), 1)];

        crowd.grace = Duration::MAX;
        assert_eq!(crowd.slowest(), None);
        crowd.grace = Duration::ZERO;
        let mut newcomers = Vec::new();
        for _ in 0..3 {
            let newcomer = open(&mut crowd, "198.51.100.1").await;
            drop(newcomer.wait.begin(Request::new(Body::empty())));
            newcomers.push(newcomer);
            // Once the crowd has only one left that waits, the longer wait decides.
            assert_eq!(is_cut(&mut idle), newcomers.len() == 3);
        }
        drop(open(&mut crowd, "198.51.100.1").await.wait.begin(Request::new(Body::empty())));
        assert_eq!(all.iter_mut().map(is_cut).collect::<Vec<_>>(), [false, false, true, true, true]);
        assert_eq!(crowd.slowest(), None, "all are at work");
    }

    #[tokio::test]
    async fn a_client_that_trickles_on_many_connections_loses_its_own_even_behind_a_proxy() {
        let mut crowd = Crowd { grace: Duration::MAX, share: 2, ..Crowd::new(4) };
        let mut all = Vec::new();
        for client in ["192.0.2.1", "198.51.100.1", "198.51.100.1", "198.51.100.1"] {
            let open = open(&mut crowd, "10.0.0.1").await;
            open.wait.serves(client.parse().unwrap());
            all.push(open);
        }
        // None has used up its grace, and the bystander has waited longest.
        let _newcomer = open(&mut crowd, "10.0.0.1").await;
        assert_eq!(all.iter_mut().map(is_cut).collect::<Vec<_>>(), [false, true, false, false]);
        assert_eq!(crowd.slowest(), None, "the rest are within their share");
    }
}
