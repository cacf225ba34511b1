//! One connection from a box, through all that it turns into.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use http::header::CONNECTION;
use http::{HeaderValue, Method, Request};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rowhouse_contract::hosts::Target;
use tokio::io::AsyncWriteExt;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::exchange::{Kept, Origin};
use super::pass::Pass;
use super::refusal::Refusal;
use super::tunnel::Tunnel;
use super::websocket::Upgrade;
use super::{Proxy, socks};
use crate::caller::Caller;
use crate::lock;
use crate::reply::{Response, full};
use crate::router::Router;
use crate::stream::Stream;

/// The time that a box has to send a request's headers, a greeting or a TLS handshake.
pub(super) const HEADER_TIME: Duration = Duration::from_secs(10);

/// The same inside a tunnel, where it is also how long a connection is kept for the next request.
pub(super) const IDLE_TIME: Duration = Duration::from_secs(90);

/// A request's headers, and what is buffered for a box that reads slowly.
const BUFFER_BYTES: usize = 128 << 10;

/// How long the rest of a refused request is read, so that its sender gets to see the refusal.
const LINGER: Duration = Duration::from_secs(2);

/// The least time between two looks at an open connection's grant, while the edge does not answer.
const RECHECK_GAP: Duration = Duration::from_secs(1);

pub(super) struct Session {
    pub(super) proxy: Arc<Proxy>,
    pub(super) caller: Arc<Caller>,
    /// Of the tunnel or the request that is under way. It is dead between requests.
    pass: watch::Sender<Weak<Pass>>,
    pub(super) kept: tokio::sync::Mutex<Kept>,
    /// What the connection becomes once the present response has been sent.
    next: Mutex<Option<Next>>,
}

pub(super) enum Next {
    Tunnel(Tunnel),
    WebSocket(Upgrade),
}

/// Returns when the box or the server ends the connection, or when its grant no longer allows it.
pub(crate) async fn serve(proxy: Arc<Proxy>, router: &Router, caller: Arc<Caller>, stream: Stream) {
    let pass = watch::Sender::new(Weak::new());
    let session = Session { proxy, caller, pass, kept: Default::default(), next: Mutex::default() };
    tokio::select! {
        // In this order, so that nothing more is carried once a pass is known to be gone.
        biased;
        () = session.withdrawn() => {}
        // How a box ends its connections is its own affair, and logging it would let a box fill the log.
        _ = session.follow(router, stream) => {}
    }
}

impl Session {
    /// Has the connection cut if `pass` stops holding while any clone of the result lives.
    pub(super) fn watch(&self, pass: Pass) -> Arc<Pass> {
        let pass = Arc::new(pass);
        self.pass.send_replace(Arc::downgrade(&pass));
        pass
    }

    pub(super) fn turn_into(&self, next: Next) {
        *lock(&self.next) = Some(next);
    }

    /// Records a refusal. Each passes through here once.
    pub(super) fn refused(&self, target: &Target, refusal: &Refusal) {
        self.caller.egress.remember(&refusal.fault);
        if let Some(reason) = refusal.reason {
            self.proxy.visits.refused(&self.caller.id, target, reason);
        }
    }

    async fn follow(&self, router: &Router, mut stream: Stream) -> Option<()> {
        let is_socks = timeout(HEADER_TIME, stream.peek(1)).await.ok()?.ok()?[0] == socks::VERSION;
        let (mut stream, mut next) = if is_socks {
            let tunnel = self.greet(&mut stream).await.ok()??;
            (stream, Next::Tunnel(tunnel))
        } else {
            self.http(stream, HEADER_TIME, |request| self.on_link(router, request)).await?
        };
        loop {
            (stream, next) = match next {
                Next::Tunnel(tunnel) => {
                    let (inside, origin) = self.enter(stream, tunnel).await?;
                    self.http(inside, IDLE_TIME, |request| self.exchange(&origin, request)).await?
                }
                Next::WebSocket(upgrade) => return upgrade.relay(stream).await,
            };
        }
    }

    /// Serves requests until the connection ends or turns into something else.
    async fn http<F: Future<Output = Response>>(
        &self,
        stream: Stream,
        header_time: Duration,
        answer: impl Fn(Request<Incoming>) -> F,
    ) -> Option<(Stream, Next)> {
        let service = service_fn(|request| {
            let response = answer(request);
            Box::pin(async { Ok::<_, Infallible>(response.await) })
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(header_time)
            .max_buf_size(BUFFER_BYTES)
            .max_header_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        let parts = connection.without_shutdown().await.ok()?;
        let mut stream = parts.io.into_inner();
        let next = lock(&self.next).take();
        if next.is_none() {
            _ = timeout(LINGER, async {
                stream.shutdown().await?;
                tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
            })
            .await;
        }
        stream.unread(&parts.read_buf);
        Some((stream, next?))
    }

    async fn on_link(&self, router: &Router, request: Request<Incoming>) -> Response {
        let mut response = match request.uri().authority().map(|authority| authority.as_str()) {
            None => router.answer(&self.caller, request).await,
            Some(authority) if request.method() == Method::CONNECT => match self.connect(authority).await {
                Ok(()) => return Response::new(full("")),
                Err(refusal) => refusal.response(),
            },
            Some(_) => match Origin::named_by(request.uri()) {
                Ok(origin) => return self.exchange(&origin, request).await,
                Err(fault) => Refusal::malformed(fault).response(),
            },
        };
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        response
    }

    async fn connect(&self, authority: &str) -> Result<(), Refusal> {
        let target = Target::parse(authority, None).map_err(Refusal::malformed)?;
        self.turn_into(Next::Tunnel(self.open(target).await?));
        Ok(())
    }

    async fn withdrawn(&self) {
        let mut passes = self.pass.subscribe();
        loop {
            let pass = passes.borrow_and_update().clone();
            let fallen = async {
                while pass.strong_count() > 0 {
                    // While the edge is away, nothing can be taken back either.
                    let Ok(held) = self.grant().await else {
                        sleep(RECHECK_GAP).await;
                        continue;
                    };
                    if let Some(pass) = pass.upgrade().filter(|pass| !pass.holds(&held)) {
                        return self.proxy.visits.refused(&self.caller.id, &pass.target, "withdrawn");
                    }
                    self.proxy.grants.outdated(&held).await;
                }
                std::future::pending().await
            };
            tokio::select! {
                () = fallen => return,
                _ = passes.changed() => {}
            }
        }
    }
}
