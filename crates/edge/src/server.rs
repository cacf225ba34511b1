//! Accepting connections, and the bounds on them.

use std::convert::Infallible;
use std::future::ready;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::AUTHORIZATION;
use axum::response::{IntoResponse, Redirect, Response};
use futures::future::Either;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use ipnet::IpNet;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::forwarded;
use crate::problem::Problem;
use crate::site::Site;
use crate::tls::Tls;

/// Further ones wait in the kernel's backlog. WebSockets leave this count and have a bound for each member.
const CONNECTIONS: usize = 2048;

/// How long a TLS handshake or a request's headers may take, and so also how long a connection may idle.
const HEADER_WAIT: Duration = Duration::from_secs(30);

/// The read buffer of a connection, in which a request's line and headers must fit.
const BUFFER_BYTES: usize = 128 << 10;

/// Accepting fails while descriptors or memory are short.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The first byte of TLS.
const TLS_HANDSHAKE: u8 = 0x16;

/// The address that a request came from. A header that claims another is believed only from a trusted proxy.
#[derive(Clone, Copy)]
pub(crate) struct Peer(pub(crate) IpAddr);

pub(crate) struct Server {
    pub(crate) site: Site,
    pub(crate) public_url: Url,
    pub(crate) tls: Option<Tls>,
    pub(crate) trusted_proxies: Vec<IpNet>,
}

impl Server {
    /// Dropping the future cuts every connection.
    pub(crate) async fn serve(self, listener: TcpListener) -> Infallible {
        let (server, mut connections) = (Arc::new(self), JoinSet::new());
        loop {
            tokio::select! {
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < CONNECTIONS => match accepted {
                    Ok((stream, from)) => drop(connections.spawn(server.clone().receive(stream, from.ip()))),
                    Err(error) => {
                        tracing::warn!(%error, "a connection could not be accepted");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
    }

    /// With TLS, plain HTTP is served only to this machine, whose commands then need not trust the certificate.
    async fn receive(self: Arc<Self>, stream: TcpStream, from: IpAddr) -> Option<()> {
        // Without it, a small write waits 40 ms for the acknowledgement of the one before.
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.converse(stream, from, Security::Enough).await };
        let (mut first, deadline) = ([0], Instant::now() + HEADER_WAIT);
        timeout_at(deadline, stream.peek(&mut first)).await.ok()?.ok()?;
        if first == [TLS_HANDSHAKE] {
            let secured = timeout_at(deadline, Box::pin(tls.acceptor().accept(stream))).await.ok()?.ok()?;
            return Box::pin(self.converse(secured, from, Security::Enough)).await;
        }
        let is_local = from == stream.local_addr().ok()?.ip();
        self.converse(stream, from, if is_local { Security::Enough } else { Security::Lacking }).await
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        from: IpAddr,
        security: Security,
    ) -> Option<()> {
        let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
            if let Security::Lacking = security {
                return Either::Left(ready(Ok(self.send_to_tls(&request))));
            }
            let peer = Peer(forwarded::client(from, request.headers(), &self.trusted_proxies));
            request.extensions_mut().insert(peer);
            Either::Right(self.site.clone().answer(request.map(Body::new)))
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_WAIT)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades();
        connection.await.inspect_err(|error| tracing::debug!(%error, "a connection broke")).ok()
    }

    /// A program would follow a redirect and go on sending its token in the clear, so it is refused instead.
    fn send_to_tls<B>(&self, request: &hyper::Request<B>) -> Response {
        if !request.method().is_safe() || request.headers().contains_key(AUTHORIZATION) {
            return Problem::needs_tls(&self.public_url).into_response();
        }
        let mut target = self.public_url.clone();
        target.set_path(request.uri().path());
        target.set_query(request.uri().query());
        Redirect::temporary(target.as_str()).into_response()
    }
}

#[derive(Clone, Copy)]
enum Security {
    Enough,
    Lacking,
}
