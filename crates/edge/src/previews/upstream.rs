//! Passing a request on to a dev server, and its answer back. Bodies and WebSocket frames go unread.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Uri, Version};
use axum::response::Response;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use rowhouse_control::access::OpenPreview;
use rowhouse_control::previews::{Arrival, Door, PreviewError};
use rowhouse_control::{Control, Error};
use tokio::io::copy;
use tokio::time::timeout;

use super::{Visit, headers};
use crate::problem::{Problem, Result};

/// How long a server may take over the head of an answer. A first page can take a long build.
const ANSWER_WAIT: Duration = Duration::from_mins(5);

/// The read buffer of a connection to a server, in which an answer's head must fit.
const BUFFER_BYTES: usize = 128 << 10;

/// The connection into a box that a client's connection last used. A page can be hundreds of requests, and each
/// new connection is a round of calls. It closes with the client's, and until then keeps the box awake.
#[derive(Clone, Default)]
pub(super) struct Upstream(Arc<Mutex<Option<Link>>>);

struct Link {
    /// See [`OpenPreview::connection_key`].
    key: String,
    port: u16,
    sender: SendRequest<Body>,
}

impl Upstream {
    pub(super) async fn pass_on(
        &self,
        control: &Arc<Control>,
        preview: &OpenPreview,
        arrival: Arrival,
        visit: &Visit,
        request: Request,
    ) -> Result<Response> {
        let (mut head, body) = request.into_parts();
        check(visit, &head)?;
        let browser = head.extensions.remove::<OnUpgrade>().filter(|_| headers::is_websocket(&head.headers));

        // A server may close an idle connection at any moment, so one is used again only for what can be repeated.
        let can_repeat = head.method.is_safe() && body.is_end_stream();
        let kept = self.swap(None).filter(|link| can_repeat && link.key == preview.connection_key());
        let reused = match kept {
            Some(link) if link.sender.is_ready() => link.ask(visit, head.clone(), Body::empty()).await?,
            _ => None,
        };
        let (link, mut answer) = match reused {
            Some(answered) => answered,
            None => {
                let link = Link::open(control, preview, arrival).await?;
                link.ask(visit, head, body).await?.ok_or_else(no_answer)?
            }
        };

        headers::for_browser(answer.headers_mut(), visit, link.port);
        if answer.status() == StatusCode::SWITCHING_PROTOCOLS {
            tokio::spawn(splice(browser.ok_or_else(no_answer)?, hyper::upgrade::on(&mut answer)));
        } else {
            self.swap(Some(link));
        }
        // A server that speaks HTTP/1.0 is no reason to close the client's connection.
        *answer.version_mut() = Version::HTTP_11;
        Ok(answer.map(Body::new))
    }

    fn swap(&self, link: Option<Link>) -> Option<Link> {
        std::mem::replace(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner), link)
    }
}

impl Link {
    async fn open(control: &Arc<Control>, preview: &OpenPreview, arrival: Arrival) -> Result<Self> {
        let (tunnel, port) = control.connect_to_preview(preview, arrival).await?;
        let handshake = http1::Builder::new()
            .max_buf_size(BUFFER_BYTES)
            .max_header_size(BUFFER_BYTES)
            .handshake(TokioIo::new(tunnel));
        let (sender, connection) = handshake.await.map_err(|_| no_answer())?;
        tokio::spawn(connection.with_upgrades());
        Ok(Self { key: preview.connection_key(), port, sender })
    }

    /// `None` if the connection broke, or what came was not HTTP.
    async fn ask(
        mut self,
        visit: &Visit,
        mut head: Parts,
        body: Body,
    ) -> Result<Option<(Self, hyper::Response<Incoming>)>> {
        headers::for_server(&mut head.headers, visit, self.port);
        head.uri = head.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
        head.version = Version::HTTP_11;
        let answer = timeout(ANSWER_WAIT, self.sender.send_request(Request::from_parts(head, body))).await;
        Ok(answer.map_err(|_| no_answer())?.ok().map(|answer| (self, answer)))
    }
}

fn check(visit: &Visit, head: &Parts) -> Result<()> {
    let refuse =
        |code, cause: &str, remedy: &str| Err(Problem::new(StatusCode::FORBIDDEN, code, cause, remedy));
    if head.method == Method::CONNECT || head.method == Method::TRACE {
        return refuse("wrong_method", "A preview takes neither CONNECT nor TRACE.", "Use another method.");
    }
    // It would stay in the browser when the port has become another preview's.
    if matches!(visit.door, Door::Port(_)) && head.headers.contains_key("service-worker") {
        let remedy = "Open the preview by its name, which needs the setting `preview_domain`.";
        return refuse("no_service_workers", "A preview on a port cannot have a service worker.", remedy);
    }
    Ok(())
}

/// It ends with either direction, so a browser cannot keep open what the box has closed.
async fn splice(browser: OnUpgrade, server: OnUpgrade) {
    let Ok((browser, server)) = tokio::try_join!(browser, server) else { return };
    let (mut from_browser, mut to_browser) = tokio::io::split(TokioIo::new(browser));
    let (mut from_server, mut to_server) = tokio::io::split(TokioIo::new(server));
    tokio::select! {
        _ = copy(&mut from_browser, &mut to_server) => {}
        _ = copy(&mut from_server, &mut to_browser) => {}
    }
}

fn no_answer() -> Problem {
    Error::from(PreviewError::NoAnswer).into()
}
