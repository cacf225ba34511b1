//! One request that the broker reads: judged, given its secrets, sent on, and answered.

use std::sync::Arc;
use std::time::Duration;

use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::request::Parts;
use http::{Method, Request, StatusCode, Uri, Version};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use rowhouse_contract::egress::Line;
use rowhouse_contract::hosts::{HostPattern, Target};
use rowhouse_contract::proto::{Destination, Fault};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::admission::destination;
use super::pass::Pass;
use super::refusal::Refusal;
use super::session::{Next, Session};
use super::swap::{self, Bound};
use super::websocket::{self, Scrubbed, Upgrade};
use super::{replies, sending};
use crate::reply::{Body, BrokeOff, Response};
use crate::scrub::{Forms, Replacement};

/// A request's path and query. Servers refuse more, and a person has to be able to read it.
const PATH_BYTES: usize = 16 << 10;

/// A reply's headers, and what is read ahead of a box.
const BUFFER_BYTES: usize = 128 << 10;

/// From the start of a request, upload included, to the reply's headers.
const ANSWER_TIME: Duration = Duration::from_secs(2 * 60 * 60);

/// Headers that concern one hop, besides those that `Connection` names.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Headers by which some servers let a request be another method, path or host than the one that was judged.
const OVERRIDES: [&str; 7] = [
    "x-forwarded-host",
    "x-host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

#[derive(Clone, PartialEq)]
pub(super) struct Origin {
    pub(super) target: Target,
    pub(super) tls: bool,
}

/// What one request leaves for the next on its connection. No other connection shares it.
#[derive(Default)]
pub(super) struct Kept {
    server: Option<Server>,
    forms: Option<(Vec<Replacement>, Forms)>,
}

struct Server {
    origin: Origin,
    openings: Vec<HostPattern>,
    sender: SendRequest<Body>,
    _driver: AbortOnDropHandle<hyper::Result<()>>,
}

impl Origin {
    pub(super) fn named_by(uri: &Uri) -> Result<Self, Fault> {
        let tls = match uri.scheme_str() {
            Some("http" | "ws") => false,
            Some("https" | "wss") => true,
            _ => {
                return Err(Fault::new(
                    "The proxy fetches only http and https URLs.",
                    "Use CONNECT or SOCKS5.",
                ));
            }
        };
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        let authority = authority.rsplit('@').next().unwrap_or_default();
        Ok(Self { target: Target::parse(authority, Some(usual_port(tls)))?, tls })
    }

    /// Whether a request names no other host. A server that has many would go by that name.
    fn is_named_by(&self, request: &Parts) -> bool {
        let is_ours = |text: &str| Target::parse(text, Some(self.target.port)).as_ref() == Ok(&self.target);
        request.headers.get_all(header::HOST).iter().all(|host| host.to_str().is_ok_and(is_ours))
            && (request.uri.authority().is_none() || Self::named_by(&request.uri).as_ref() == Ok(self))
    }

    fn host_header(&self) -> HeaderValue {
        let Self { target, tls } = self;
        let text = if target.port == usual_port(*tls) { target.host.to_string() } else { target.to_string() };
        text.try_into().expect("a host is printable ASCII")
    }
}

fn usual_port(tls: bool) -> u16 {
    if tls { 443 } else { 80 }
}

impl Session {
    pub(super) async fn exchange(&self, origin: &Origin, request: Request<Incoming>) -> Response {
        self.forward(origin, request).await.unwrap_or_else(|refusal| {
            self.refused(&origin.target, &refusal);
            refusal.response()
        })
    }

    async fn forward(&self, origin: &Origin, request: Request<Incoming>) -> Result<Response, Refusal> {
        let (target, (mut request, body)) = (&origin.target, request.into_parts());
        let is_websocket = rewrite(origin, &mut request)?;
        let shown = Destination {
            method: request.method.to_string(),
            path: request.uri.to_string(),
            ..destination(target)
        };
        if self.grant().await?.grant.stood_in {
            return self.answer_on_trial(shown, origin.tls, &request, body).await;
        }
        let mut pass = self.admit(target, Some(Line::new(&shown.method, &shown.path)), &shown).await?;

        let held = self.grant().await?;
        let rules = &held.rules;
        if rules.inspects(target) {
            OVERRIDES.into_iter().for_each(|name| drop(request.headers.remove(name)));
        }
        let bound = Bound::open_all(&self.proxy.vault, rules.secrets_for(target))?;
        let swapped = swap::swap(&bound, origin.tls, &mut request);
        let (mut body, mut sends) = (body.map_err(|_| BrokeOff).boxed_unsync(), None);
        if held.clearings().is_some() && !swapped.used.is_empty() {
            let start;
            (start, body) = sending::peek(body).await;
            sends = sending::of(&request, &shown.path, is_websocket, &start);
        }
        self.permit_secrets(&swapped.used, &shown, sends).await?;
        pass.secrets = swapped.used.iter().map(|secret| secret.granted.clone()).collect();
        let names = swapped.used.iter().map(|secret| secret.name().to_owned()).collect();

        let mut kept = self.kept.lock().await;
        let forms = (!bound.is_empty()).then(|| kept.forms_of(swapped.replacements));
        if forms.is_some() {
            replies::ask_for_plain(&mut request.headers);
        }
        let scrubbed =
            forms.clone().filter(|_| is_websocket).map(|forms| Scrubbed::new(forms, &self.caller.egress));
        let scrubbed = scrubbed.transpose()?;
        let visit = self.proxy.visits.begin(&self.caller.id, target, pass.reason())?;
        let (visit, server) = visit.unless_refused(self.server(&mut kept, origin, &mut pass).await)?;
        visit.with_secrets(names);

        // Both bodies hold the pass, as either may outlast the other.
        let (pass, has_body) = (self.watch(pass), request.method != Method::HEAD);
        let request = Request::from_parts(request, holding(body, &pass));
        let Ok(Ok(mut response)) = timeout(ANSWER_TIME, server.send_request(request)).await else {
            return Err(Refusal::bad_reply(target, "closed the connection, or gave no answer in HTTP"));
        };
        let switches = response.status() == StatusCode::SWITCHING_PROTOCOLS;
        let upgrade =
            switches.then(|| Upgrade::of(&mut response, is_websocket, scrubbed, &pass)).transpose()?;
        let scrubbing = forms.as_ref().map(|forms| (forms, &self.caller.egress.decoders));
        let mut response = replies::clean(target, response, has_body, scrubbing).await?;
        if let Some(upgrade) = upgrade {
            websocket::mark(response.headers_mut());
            self.turn_into(Next::WebSocket(upgrade));
        }
        Ok(response.map(|body| holding(body, &pass)))
    }

    /// A connection that is ready for the request, which is confirmed to be allowed still.
    async fn server<'a>(
        &self,
        kept: &'a mut Kept,
        origin: &Origin,
        pass: &mut Pass,
    ) -> Result<&'a mut SendRequest<Body>, Refusal> {
        let openings = &self.grant().await?.rules.openings;
        let mut server = kept.server.take().filter(|server| {
            server.origin == *origin && server.openings.iter().all(|opening| openings.contains(opening))
        });
        if let Some(Server { sender, .. }) = &mut server
            && sender.ready().await.is_err()
        {
            server = None;
        }
        let server = match server {
            Some(server) => server,
            None => self.connect_to(origin, pass).await?,
        };
        pass.openings.clone_from(&server.openings);
        self.take_in(pass).await?;
        self.confirm(pass).await?;
        Ok(&mut kept.server.insert(server).sender)
    }

    async fn connect_to(&self, origin: &Origin, pass: &Pass) -> Result<Server, Refusal> {
        let (mut stream, openings) = self.dial(pass).await?;
        if origin.tls {
            let secured = self.proxy.dialer.secure(stream, &origin.target.host).await;
            stream = secured.map_err(|error| Refusal::of_dialer(&origin.target, &error))?;
        }
        let handshake = http1::Builder::new()
            .max_buf_size(BUFFER_BYTES)
            .max_header_size(BUFFER_BYTES)
            .handshake(TokioIo::new(stream))
            .await;
        let (sender, connection) = handshake.map_err(|_| Refusal::bad_reply(&origin.target, "hung up"))?;
        let driver = AbortOnDropHandle::new(tokio::spawn(connection.with_upgrades()));
        Ok(Server { origin: origin.clone(), openings, sender, _driver: driver })
    }
}

impl Kept {
    fn forms_of(&mut self, replacements: Vec<Replacement>) -> Forms {
        self.forms.take_if(|(kept, _)| *kept != replacements);
        let (_, forms) = self.forms.get_or_insert_with(|| {
            let forms = Forms::new(&replacements);
            (replacements, forms)
        });
        forms.clone()
    }
}

/// Makes a request for this hop into one for the next. Says whether it asks for a WebSocket.
fn rewrite(origin: &Origin, request: &mut Parts) -> Result<bool, Refusal> {
    if !origin.is_named_by(request) {
        return Err(Refusal::misdirected(&origin.target));
    }
    let query = request.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    let path = Some(format!("{}{query}", request.uri.path())).filter(|path| {
        path.starts_with('/') && path.len() <= PATH_BYTES && request.method != Method::CONNECT
    });
    request.uri =
        path.and_then(|path| Uri::builder().path_and_query(path).build().ok()).ok_or_else(|| {
            Refusal::malformed(Fault::new(
                format!("The request has no path, or one longer than {} KiB.", PATH_BYTES >> 10),
                "Put large data in the body.",
            ))
        })?;
    request.version = Version::HTTP_11;
    request.extensions.clear();

    let headers = &mut request.headers;
    let (is_websocket, is_chunked) =
        (websocket::is_marked(headers), headers.contains_key(header::TRANSFER_ENCODING));
    remove_hop_by_hop(headers);
    headers.insert(header::HOST, origin.host_header());
    if is_chunked {
        headers.remove(header::CONTENT_LENGTH);
        headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
    if is_websocket {
        websocket::mark(headers);
    }
    Ok(is_websocket)
}

pub(super) fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let named = headers.get_all(header::CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let named: Vec<HeaderName> =
        named.flat_map(|list| list.split(',')).flat_map(|name| name.trim().parse()).collect();
    named.into_iter().for_each(|name| drop(headers.remove(name)));
    HOP_BY_HOP.into_iter().for_each(|name| drop(headers.remove(name)));
}

fn holding(body: Body, pass: &Arc<Pass>) -> Body {
    let pass = Arc::clone(pass);
    // Unlike `map_frame`, this keeps the body's length.
    body.map_err(move |error| {
        let _held = &pass;
        error
    })
    .boxed_unsync()
}
