//! Accepting connections, and the bounds on them.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::AUTHORIZATION;
use axum::response::{IntoResponse, Redirect, Response};
use futures::stream::{self, BoxStream, SelectAll};
use futures::{FutureExt, StreamExt, TryFutureExt};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use ipnet::IpNet;
use rowhouse_control::Control;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::crowd::{Crowd, Wait};
use crate::forwarded;
use crate::previews::Previews;
use crate::problem::Problem;
use crate::site::{self, Site};
use crate::tls::Tls;

/// Beyond this, one makes way or further ones wait. WebSockets leave this count and have a bound for each member.
const CONNECTIONS: usize = 2048;

/// How long a TLS handshake or a request's headers may take, and so also how long a connection may idle.
const HEADER_WAIT: Duration = Duration::from_secs(30);

/// The read buffer of a connection, in which a request's line and headers must fit.
const BUFFER_BYTES: usize = 128 << 10;

/// Accepting fails while descriptors or memory are short.
pub(crate) const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The first byte of TLS.
const TLS_HANDSHAKE: u8 = 0x16;

/// The address that a request came from. A header that claims another is believed only from a trusted proxy.
#[derive(Clone, Copy)]
pub(crate) struct Peer(pub(crate) IpAddr);

/// A connection, and the port of the range for previews that took it.
type Accepted = (io::Result<(TcpStream, SocketAddr)>, Option<u16>);

/// The public port and the range for previews, which share one bound on connections.
pub(crate) struct Listeners(SelectAll<BoxStream<'static, Accepted>>);

impl Listeners {
    pub(crate) fn new(web: std::net::TcpListener, previews: Vec<std::net::TcpListener>) -> io::Result<Self> {
        let mut all = SelectAll::new();
        for (listener, is_previews) in previews.into_iter().map(|it| (it, true)).chain([(web, false)]) {
            let port = Some(listener.local_addr()?.port()).filter(|_| is_previews);
            listener.set_nonblocking(true)?;
            let listener = TcpListener::from_std(listener)?;
            all.push(
                stream::poll_fn(move |cx| listener.poll_accept(cx).map(|accepted| Some((accepted, port))))
                    .boxed(),
            );
        }
        Ok(Self(all))
    }
}

pub(crate) struct Server {
    pub(crate) control: Arc<Control>,
    pub(crate) site: Site,
    pub(crate) public_url: Url,
    pub(crate) tls: Option<Tls>,
    pub(crate) trusted_proxies: Vec<IpNet>,
}

impl Server {
    /// Dropping the future cuts every connection.
    pub(crate) async fn serve(self, mut listeners: Listeners) -> Infallible {
        let (server, mut crowd) = (Arc::new(self), Crowd::new(CONNECTIONS));
        loop {
            tokio::select! {
                () = crowd.see_one_off() => {}
                Some((accepted, port)) = listeners.0.next() => match accepted {
                    Ok((stream, from)) => {
                        let previews = Previews::new(server.control.clone(), port);
                        let serve = |wait| server.clone().receive(stream, from.ip(), previews, wait).map(drop);
                        crowd.admit(from.ip(), serve).await;
                    }
                    Err(error) => {
                        tracing::warn!(%error, "a connection could not be accepted");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
    }

    /// With TLS, plain HTTP is served only to this machine, whose commands then need not trust the certificate.
    async fn receive(
        self: Arc<Self>,
        stream: TcpStream,
        from: IpAddr,
        previews: Previews,
        wait: Wait,
    ) -> Option<()> {
        // Without it, a small write waits 40 ms for the acknowledgement of the one before.
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else {
            return self.converse(stream, from, previews, wait, Security::Enough).await;
        };
        let (mut first, deadline) = ([0], Instant::now() + HEADER_WAIT);
        timeout_at(deadline, stream.peek(&mut first)).await.ok()?.ok()?;
        if first == [TLS_HANDSHAKE] {
            let secured = timeout_at(deadline, Box::pin(tls.acceptor().accept(stream))).await.ok()?.ok()?;
            return Box::pin(self.converse(secured, from, previews, wait, Security::Enough)).await;
        }
        let is_local = from == stream.local_addr().ok()?.ip();
        let security = if is_local { Security::Enough } else { Security::Lacking };
        self.converse(stream, from, previews, wait, security).await
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        from: IpAddr,
        previews: Previews,
        wait: Wait,
        security: Security,
    ) -> Option<()> {
        let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
            let peer = Peer(forwarded::client(from, request.headers(), &self.trusted_proxies));
            wait.serves(peer.0);
            request.extensions_mut().insert(peer);
            self.answer(wait.begin(request.map(Body::new)), &previews, security)
                .map_ok(|response| wait.answer(response))
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_WAIT)
            .max_buf_size(BUFFER_BYTES)
            .max_header_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades();
        connection.await.inspect_err(|error| tracing::debug!(%error, "a connection broke")).ok()
    }

    /// A request is for a preview or for the site, and neither's pages can call the other.
    async fn answer(
        &self,
        request: Request,
        previews: &Previews,
        security: Security,
    ) -> Result<Response, Infallible> {
        match (previews.door(request.headers()), security) {
            (door, Security::Lacking) => {
                let secure = door.map(|door| previews.url(&door)).filter(|url| url.scheme() == "https");
                Ok(send_to_tls(&request, secure.unwrap_or_else(|| self.public_url.clone())))
            }
            (Some(door), Security::Enough) => Ok(Box::pin(previews.clone().answer(door, request)).await),
            (None, Security::Enough) if previews.have_sent(request.headers()) => {
                let mut refusal = Problem::another_page().into_response();
                site::add_default_headers(refusal.headers_mut());
                Ok(refusal)
            }
            (None, Security::Enough) => self.site.clone().answer(request).await,
        }
    }
}

/// A program would follow a redirect and go on sending its token in the clear, so it is refused instead.
fn send_to_tls(request: &Request, mut target: Url) -> Response {
    if !request.method().is_safe() || request.headers().contains_key(AUTHORIZATION) {
        return Problem::needs_tls(&target).into_response();
    }
    target.set_path(request.uri().path());
    target.set_query(request.uri().query());
    Redirect::temporary(target.as_str()).into_response()
}

#[derive(Clone, Copy)]
enum Security {
    Enough,
    Lacking,
}
