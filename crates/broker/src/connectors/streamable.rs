//! MCP's Streamable HTTP transport over the broker's own client, so that it goes through the one dialer.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use rmcp::model::{ClientJsonRpcMessage, ErrorData, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    StreamableHttpError, StreamableHttpPostResponse,
};
use rowhouse_contract::json;
use rowhouse_contract::proto::Fault;
use serde_json::Value;
use sse_stream::{Sse, SseStream};

use super::MESSAGE_BYTES;
use super::endpoint::Endpoint;
use super::remote::read;
use super::weight::Scale;

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
const EVENTS: &str = "text/event-stream";

/// The body of a refusal.
const REFUSAL_BYTES: usize = 64 << 10;

/// How often a broken reply is asked for again, and the least wait before, whatever the server asks for.
const RESUME_TRIES: usize = 3;
const RESUME_WAIT: Duration = Duration::from_millis(250);

/// How long a server that has forgotten its session may take to make another.
const RECOVERY_TIME: Duration = Duration::from_secs(30);

pub(super) type Error = StreamableHttpError<Fault>;
type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;
type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub(super) struct Client(Arc<Endpoint>);

/// After a 404 for a known session, it initialises again and sends that request once more.
pub(super) fn transport(endpoint: Arc<Endpoint>) -> StreamableHttpClientTransport<Client> {
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(RESUME_TRIES);
    let mut config = StreamableHttpClientTransportConfig::with_uri(endpoint.remote.url.as_str())
        .reinit_on_expired_session(true)
        .session_recovery_timeout(RECOVERY_TIME);
    config.retry_config = Arc::new(retries);
    StreamableHttpClientTransport::with_client(Client(endpoint), config)
}

impl StreamableHttpClient for Client {
    type Error = Fault;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        mut headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let response =
            self.send(Method::POST, session.as_deref(), headers, serde_json::to_vec(&message)?).await?;
        if !response.status().is_success() {
            return match (self.refusal(response, session.is_some()).await?, message) {
                (error, JsonRpcMessage::Request(request)) => Ok(StreamableHttpPostResponse::Json(
                    ServerJsonRpcMessage::error(error, Some(request.id)),
                    None,
                )),
                (error, _) => Err(Error::UnexpectedServerResponse(error.message)),
            };
        }
        if !matches!(message, JsonRpcMessage::Request(_)) {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        let session = text(response.headers(), SESSION_ID).map(str::to_owned);
        if is_events(&response) {
            return Ok(StreamableHttpPostResponse::Sse(events(response), session));
        }
        let body = read(response.into_body(), MESSAGE_BYTES).await.map_err(Error::Client)?;
        Scale::default().add(&body).map_err(|too_large| Error::Client(too_large.into()))?;
        let reply = json::from_slice(&body).map_err(|_| Error::Client(not_mcp("Its reply is not MCP.")))?;
        Ok(StreamableHttpPostResponse::Json(reply, session))
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.send(Method::DELETE, Some(&session), headers, Bytes::new()).await.map(drop)
    }

    /// Only resumes a reply. Nothing that a server says unasked is of use, so no stream is kept open for that.
    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        mut headers: Headers,
    ) -> Result<Events, Error> {
        let last_event = last_event
            .filter(|id| !id.is_empty())
            .and_then(|id| id.parse().ok())
            .ok_or(Error::ServerDoesNotSupportSse)?;
        headers.insert(LAST_EVENT_ID, last_event);
        tokio::time::sleep(RESUME_WAIT).await;
        let response = self.send(Method::GET, session.as_deref(), headers, Bytes::new()).await?;
        if response.status().is_success() && is_events(&response) {
            Ok(events(response))
        } else {
            Err(Error::ServerDoesNotSupportSse)
        }
    }
}

impl Client {
    async fn send(
        &self,
        method: Method,
        session: Option<&str>,
        headers: Headers,
        body: impl Into<Bytes>,
    ) -> Result<Response<Incoming>, Error> {
        let mut headers: HeaderMap = headers.into_iter().collect();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.extend(session.and_then(|id| HeaderValue::from_str(id).ok()).map(|id| (SESSION_ID, id)));
        self.0.send(method, headers, body.into()).await.map_err(Error::Client)
    }

    /// The JSON-RPC error in a response that is no success, or else what it means.
    async fn refusal(&self, response: Response<Incoming>, in_session: bool) -> Result<ErrorData, Error> {
        let (head, body) = response.into_parts();
        let body = read(body, REFUSAL_BYTES).await.unwrap_or_default();
        let (status, words) = (head.status, String::from_utf8_lossy(&body));
        // Many servers, the reference one among them, say 400 where the specification has 404.
        let forgot = status == StatusCode::BAD_REQUEST && words.to_ascii_lowercase().contains("session id");
        if in_session && (status == StatusCode::NOT_FOUND || forgot) {
            return Err(Error::SessionExpired);
        }
        let cause = match self.0.remote.quote(&words) {
            words if words.is_empty() || words.starts_with('<') => format!("It answered {status}."),
            words => format!("It answered {status} ({words})."),
        };
        let fault = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if self.0.has_sign_in() => {
                Fault::new(cause, "Sign in to the connector again, and grant all that it asks for.")
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Fault::new(cause, "Give the connector a valid token, or add it with OAuth.")
            }
            _ if status.is_redirection() => {
                let location = self.0.remote.quote(text(&head.headers, LOCATION).unwrap_or_default());
                Fault::new(
                    format!("It redirects to {location}, and a credential follows no redirect."),
                    "If you trust that address, make it the connector's URL.",
                )
            }
            _ => match json::from_slice::<Value>(&body)
                .and_then(|it| serde_json::from_value(it["error"].clone()))
            {
                Ok(error) => return Ok(error),
                Err(_) if matches!(status.as_u16(), 404..=406) => not_mcp(&cause),
                Err(_) => Fault::new(cause, "Try again later."),
            },
        };
        Err(Error::Client(fault))
    }
}

fn not_mcp(cause: &str) -> Fault {
    Fault::new(
        cause,
        "Check that the URL is the server's Streamable HTTP endpoint, which often ends in `/mcp`. The older \
         HTTP+SSE transport, often at `/sse`, is not supported.",
    )
}

fn is_events(response: &Response<Incoming>) -> bool {
    text(response.headers(), CONTENT_TYPE).is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENTS))
}

/// A reply that is too large ends with an empty event id, so that it is not asked for again.
fn events(response: Response<Incoming>) -> Events {
    let (mut scale, mut bytes) = (Scale::default(), 0);
    let chunks = response.into_body().into_data_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        bytes += chunk.len();
        let fits = bytes <= MESSAGE_BYTES && scale.add(&chunk).is_ok();
        if fits { Ok(chunk) } else { Err(io::Error::from(io::ErrorKind::FileTooLarge)) }
    });
    let is_too_large = |error: &sse_stream::Error| {
        let sse_stream::Error::Body(error) = error else { return false };
        error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::FileTooLarge)
    };
    let events = SseStream::from_bytes_stream(chunks).flat_map(move |event| {
        let last_id = event.as_ref().is_err_and(is_too_large).then(|| Ok(Sse::default().id("")));
        stream::iter(last_id.into_iter().chain([event]))
    });
    events.boxed()
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
