//! `GET /metrics`, on the watcher's socket and on its port if it has one.

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rowhouse_contract::sockets;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::{TcpListenerStream, UnixListenerStream};

use crate::gathering::Gatherer;
use crate::prometheus;

pub const PATH: &str = "/metrics";

/// On the socket, and as many on the port. Further ones wait in the kernel's backlog.
const CONNECTIONS: usize = 32;

/// A connection carries one request. These are for its headers, and for all of it.
const HEADER_WAIT: Duration = Duration::from_secs(5);
const CONNECTION_TIME: Duration = Duration::from_secs(30);
const HEADER_BYTES: usize = 16 << 10;

/// Accepting fails while descriptors or memory are short.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

struct Desk {
    gatherer: Arc<Gatherer>,
    /// Its digest, as the time that it takes to compare those tells nothing.
    token: Option<[u8; 32]>,
}

pub(crate) fn on_socket(
    path: &Path,
    gatherer: Arc<Gatherer>,
) -> io::Result<impl Future<Output = Infallible> + use<>> {
    let clients = UnixListenerStream::new(UnixListener::from_std(sockets::bind(path)?)?);
    Ok(serve(clients, Arc::new(Desk { gatherer, token: None })))
}

pub(crate) fn on_port(
    listener: std::net::TcpListener,
    token: Option<String>,
    gatherer: Arc<Gatherer>,
) -> io::Result<impl Future<Output = Infallible>> {
    listener.set_nonblocking(true)?;
    let clients = TcpListenerStream::new(TcpListener::from_std(listener)?);
    Ok(serve(clients, Arc::new(Desk { gatherer, token: token.as_deref().map(digest) })))
}

async fn serve<C>(mut clients: impl Stream<Item = io::Result<C>> + Unpin, desk: Arc<Desk>) -> Infallible
where
    C: AsyncRead + AsyncWrite + Send + Unpin + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            client = clients.next(), if connections.len() < CONNECTIONS => {
                let Some(Ok(client)) = client else {
                    sleep(ACCEPT_PAUSE).await;
                    continue;
                };
                let desk = desk.clone();
                let connection = http1::Builder::new()
                    .timer(TokioTimer::new())
                    .header_read_timeout(HEADER_WAIT)
                    .max_buf_size(HEADER_BYTES).max_header_size(HEADER_BYTES)
                    .keep_alive(false)
                    .serve_connection(TokioIo::new(client), service_fn(move |it| desk.clone().answer(it)));
                connections.spawn(timeout(CONNECTION_TIME, connection));
            }
        }
    }
}

impl Desk {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, io::Error> {
        if self.token.is_some() && self.token != bearer(&request).map(digest) {
            let mut response = refusal(
                StatusCode::UNAUTHORIZED,
                "The token is wrong. Send `metrics_token` as a bearer token.\n",
            );
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return Ok(response);
        }
        if request.method() != Method::GET || request.uri().path() != PATH {
            return Ok(refusal(StatusCode::NOT_FOUND, "The watcher has no such route. Use GET /metrics.\n"));
        }
        let text = prometheus::text(self.gatherer.snapshot().await).map_err(io::Error::other)?;
        let mut response = Response::new(Full::from(text));
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(prometheus::MEDIA_TYPE));
        Ok(response)
    }
}

fn refusal(status: StatusCode, why: &'static str) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::from(why));
    *response.status_mut() = status;
    response
}

fn bearer(request: &Request<Incoming>) -> Option<&str> {
    let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

/// What the watcher behind that socket gives a scrape.
pub async fn scrape(socket: &Path) -> io::Result<Bytes> {
    let stream = TokioIo::new(sockets::connect(socket).await?);
    let asked = async {
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
        tokio::spawn(connection);
        let mut request = Request::new(Full::<Bytes>::default());
        *request.uri_mut() = hyper::Uri::from_static(PATH);
        sender.send_request(request).await?.into_body().collect().await
    };
    Ok(timeout(CONNECTION_TIME, asked).await?.map_err(io::Error::other)?.to_bytes())
}
