//! The dispatcher as an MCP server, over Streamable HTTP.
//!
//! A server lives for one request. So a client loses nothing when the box stops or another edge takes its next
//! request, and a box whose tools nobody is calling spends no memory on MCP.

mod cancellation;
mod handler;
mod loopback;
mod service;
mod slow;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Request, Response};
use http_body_util::Full;
use http_body_util::combinators::BoxBody;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rowhouse_contract::HARNESS_TOOLS;
use rowhouse_contract::ids::RunId;
use rowhouse_harness::Tools;
use serde_json::Value;

use self::cancellation::OpenCalls;
pub(crate) use self::loopback::Loopback;
pub(crate) use self::service::Service;

const SESSION: &str = "mcp-session-id";

/// The longest that a client hears nothing. A refusal never takes so long, so what comes later is a 200.
const SILENCE: Duration = Duration::from_secs(10);

type Reply = Response<BoxBody<Bytes, Infallible>>;

#[derive(Clone)]
struct Server {
    tools: Arc<dyn Tools>,
    /// Of the box's own tools.
    names: Arc<[String]>,
    connectors: bool,
    instructions: Option<Arc<str>>,
    calls: OpenCalls,
    /// Of the request that is being answered. It only tells one client's request ids from another's, so it
    /// is never checked and never expires.
    session: Option<HeaderValue>,
}

impl Server {
    fn new(tools: Arc<dyn Tools>, names: &[String], connectors: bool, calls: OpenCalls) -> Self {
        let names = names.iter().filter(|name| !HARNESS_TOOLS.contains(&name.as_str())).cloned().collect();
        Self { tools, names, connectors, instructions: None, calls, session: None }
    }

    /// Dropping the future, or the reply's body, cancels the tool.
    async fn answer(mut self, request: Request<Bytes>) -> Reply {
        self.session = request.headers().get(SESSION).cloned();
        let opens_session = self.heed(request.body());
        // By default it takes only a `Host` on the loopback. With no `Origin` allowed either, a page that a
        // browser in the box has opened cannot call it.
        let config = StreamableHttpServerConfig::default()
            .enforce_origin_validation()
            .with_legacy_session_mode(false)
            .with_json_response(true);
        let sessions = Arc::new(NeverSessionManager::default());
        let transport = StreamableHttpService::new(move || Ok(self.clone()), sessions, config);
        let mut reply =
            slow::kept_alive(SILENCE, async move { transport.handle(request.map(Full::new)).await }).await;
        if opens_session && let Ok(session) = RunId::random().as_str().parse() {
            reply.headers_mut().insert(SESSION, session);
        }
        reply
    }

    /// Does what rmcp leaves out where it keeps no sessions. Returns whether the message opens one.
    fn heed(&self, body: &[u8]) -> bool {
        let message: Value = serde_json::from_slice(body).unwrap_or_default();
        if message["method"] == "notifications/cancelled"
            && let Some(session) = &self.session
            && let Ok(request) = serde_json::from_value(message["params"]["requestId"].clone())
        {
            self.calls.cancel(session, request);
        }
        message["method"] == "initialize"
    }
}
