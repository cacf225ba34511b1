//! Accepting connections, and the bounds on them.

use std::convert::Infallible;
use std::net::IpAddr;
use std::time::Duration;

use axum::body::Body;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::site::Site;

/// Further ones wait in the kernel's backlog. WebSockets leave this count and have a bound for each member.
const CONNECTIONS: usize = 2048;

/// How long a request's headers may take, and so also how long a connection may idle.
const HEADER_WAIT: Duration = Duration::from_secs(30);

/// The read buffer of a connection, in which a request's line and headers must fit.
const BUFFER_BYTES: usize = 128 << 10;

/// Accepting fails while descriptors or memory are short.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The address that a request came from. Headers that claim another are never believed.
#[derive(Clone, Copy)]
pub(crate) struct Peer(pub(crate) IpAddr);

/// Dropping the future cuts every connection.
pub(crate) async fn serve(listener: TcpListener, site: Site) -> Infallible {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < CONNECTIONS => match accepted {
                Ok((stream, from)) => drop(connections.spawn(converse(stream, Peer(from.ip()), site.clone()))),
                Err(error) => {
                    tracing::warn!(%error, "a connection could not be accepted");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
}

async fn converse(stream: TcpStream, peer: Peer, site: Site) {
    // Without it, a small write waits 40 ms for the acknowledgement of the one before.
    let _ = stream.set_nodelay(true);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer);
        site.clone().answer(request.map(Body::new))
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_WAIT)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    if let Err(error) = connection.await {
        tracing::debug!(%error, "a connection broke");
    }
}
