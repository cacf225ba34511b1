//! The broker's own routes on a box's link. A request that names a host is for the proxy instead.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use rowhouse_contract::json;
use rowhouse_contract::limits::REPLY_BYTES;
use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::{Fault, ToolUse};
use rowhouse_contract::sockets::{
    CONNECTOR_CALL_PATH, CONNECTOR_TOOLS_PATH, GATEWAY_ANTHROPIC_PATH, GATEWAY_COUNT_PATH,
    GATEWAY_MODELS_PATH, GATEWAY_OPENAI_PATH, GATEWAY_RESPONSES_PATH, PLATFORM_CALL_PATH, REFUSALS_PATH,
    TOOL_PERMIT_PATH,
};
use rowhouse_contract::trace::{self, TraceId};
use rowhouse_llm::Wire;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::time::timeout;

use crate::caller::Caller;
use crate::connectors::Connectors;
use crate::gateway::Gateway;
use crate::grants::Grants;
use crate::platform::Platform;
use crate::reply::{JSON, Response, TEXT, full, refuse, respond};

/// The time that a box has to send the body of a tool call.
const BODY_TIME: Duration = Duration::from_secs(10);

pub(crate) struct Router {
    pub(crate) gateway: Gateway,
    pub(crate) platform: Platform,
    pub(crate) connectors: Arc<Connectors>,
    pub(crate) grants: Arc<Grants>,
}

impl Router {
    pub(crate) async fn answer(&self, caller: &Arc<Caller>, request: Request<Incoming>) -> Response {
        let trace_id = request.headers().get(trace::HEADER).and_then(|it| TraceId::of_header(it.as_bytes()));
        trace::within(trace_id, Box::pin(self.route(caller, request))).await
    }

    async fn route(&self, caller: &Arc<Caller>, request: Request<Incoming>) -> Response {
        caller.take_turn().await;
        let route = (request.method().clone(), request.uri().clone());
        match (route.0, route.1.path()) {
            (Method::POST, GATEWAY_OPENAI_PATH) => self.gateway.answer(caller, Wire::OpenAi, request).await,
            (Method::POST, GATEWAY_ANTHROPIC_PATH) => {
                self.gateway.answer(caller, Wire::Anthropic, request).await
            }
            (Method::POST, GATEWAY_RESPONSES_PATH) => {
                self.gateway.answer(caller, Wire::Responses, request).await
            }
            (Method::POST, GATEWAY_COUNT_PATH) => self.gateway.answer_count(caller, request).await,
            (Method::GET, GATEWAY_MODELS_PATH) => self.gateway.answer_list(caller).await,
            (Method::GET, CONNECTOR_TOOLS_PATH) => self.connectors.answer_list(caller).await,
            (Method::POST, CONNECTOR_CALL_PATH) => self.connectors.answer_call(caller, request).await,
            (Method::POST, PLATFORM_CALL_PATH) => self.platform.answer(caller, request).await,
            (Method::POST, TOOL_PERMIT_PATH) => match self.permit_tool(caller, request).await {
                Ok(()) => respond(StatusCode::NO_CONTENT, JSON, full("")),
                Err(fault) => refuse(StatusCode::FORBIDDEN, &fault),
            },
            (Method::POST, REFUSALS_PATH) => {
                respond(StatusCode::OK, TEXT, full(caller.egress.take_refusals()))
            }
            _ => refuse(
                StatusCode::NOT_FOUND,
                &Fault::new(
                    "The broker has no such route.",
                    format!(
                        "Use this port as an HTTP or SOCKS5 proxy, or call a model by POST to \
                         {GATEWAY_OPENAI_PATH}, {GATEWAY_RESPONSES_PATH} or {GATEWAY_ANTHROPIC_PATH}."
                    ),
                ),
            ),
        }
    }

    async fn permit_tool(&self, caller: &Caller, request: Request<Incoming>) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Call {
            name: String,
            arguments: Box<RawValue>,
        }
        let _room = caller.tool_calls.acquire().await;
        let Call { name, arguments } = read_json(request).await?;
        self.grants.permit(caller, Subject::Tool(ToolUse { name, arguments: arguments.to_string() })).await
    }
}

/// The body of a tool call, which is no larger than the model's reply that it came from. Hold a place in
/// `Caller::tool_calls` for as long as it is kept.
pub(crate) async fn read_json<T: DeserializeOwned>(request: Request<Incoming>) -> Result<T, Fault> {
    let remedy = format!("Send JSON of at most {} MiB, at once.", REPLY_BYTES >> 20);
    let body = timeout(BODY_TIME, Limited::new(request.into_body(), REPLY_BYTES).collect()).await;
    let Ok(Ok(body)) = body else { return Err(Fault::new("The call is too large or too slow.", remedy)) };
    json::from_slice(&body.to_bytes())
        .map_err(|error| Fault::new(format!("The call is malformed: {error}."), remedy))
}
