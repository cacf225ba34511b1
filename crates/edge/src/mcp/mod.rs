//! A box's tools over MCP. The guest speaks the protocol: this front only decides who may, and carries bytes.

mod gate;
mod oauth;

use std::collections::HashMap;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use rowhouse_contract::limits::MCP_REQUEST_BYTES;
use rowhouse_contract::proto::McpBody;
use rowhouse_control::access::McpBox;
use rowhouse_control::boxes::McpReplyHead;
use utoipa_axum::routes;

pub(crate) use self::gate::{JsonRpcError, clients_only};
pub(crate) use self::oauth::{OAuthRefusal, site};
use crate::problem::{Problem, Result};
use crate::site::Routes;
use crate::{Edge, extract};

const SESSION: &str = "mcp-session-id";

/// The only headers that go into the box, which must never see a token or a cookie.
const PASSED_HEADERS: [&str; 6] =
    ["accept", "content-type", "mcp-method", "mcp-name", "mcp-protocol-version", SESSION];

/// Of each of those.
const HEADER_BYTES: usize = 1024;

pub(crate) fn routes(routes: &mut Routes) {
    routes.add_for_mcp_clients(routes!(post_mcp));
    oauth::routes(routes);
}

/// The schema of a path's errors, if it is one of this front's. Each protocol has its own.
pub(crate) fn error_schema(path: &str) -> Option<&'static str> {
    [("/mcp/", "JsonRpcError"), ("/oauth/", "OAuthRefusal")]
        .into_iter()
        .find_map(|(start, schema)| path.starts_with(start).then_some(schema))
}

/// Use your box's tools over MCP (Streamable HTTP)
///
/// It starts the box if need be. It takes an API token, or an MCP client's token for this agent, and never the
/// cookie.
#[utoipa::path(
    post, path = "/mcp/{agent}",
    params(("agent" = String, Path, description = "Its name or id.")),
    request_body(content = Object, description = "One JSON-RPC message."),
    security(("token" = [])),
    responses(
        (status = OK, description = "The reply.", content((Object = "application/json"), (String = "text/event-stream"))),
        (status = ACCEPTED, description = "The message was a notification.")
    )
)]
async fn post_mcp(
    State(edge): Edge,
    Extension(target): Extension<McpBox>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    let body = extract::read(body, MCP_REQUEST_BYTES).await?;
    target.confirm().await?;
    let (head, body) = edge.control.post_mcp(&target, passed(&headers)?, body.into()).await?;

    let McpReplyHead { status, body: kind, session } = head;
    let media_type = match kind {
        McpBody::Json => "application/json",
        McpBody::Events => "text/event-stream",
        McpBody::Text => "text/plain; charset=utf-8",
    };
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    let session = session.map(|session| [(SESSION, session)]);
    Ok((status, [(CONTENT_TYPE, media_type)], session, Body::from_stream(body)).into_response())
}

/// A header that comes twice is joined, as HTTP has it, so that the guest refuses what contradicts itself.
fn passed(headers: &HeaderMap) -> Result<HashMap<String, String>> {
    let mut passed = HashMap::new();
    for name in PASSED_HEADERS.into_iter().filter(|name| headers.contains_key(*name)) {
        let values: Option<Vec<_>> = headers.get_all(name).iter().map(|value| value.to_str().ok()).collect();
        let Some(value) = values.map(|all| all.join(", ")).filter(|value| value.len() <= HEADER_BYTES) else {
            let why = format!("The header `{name}` is not ASCII of at most {HEADER_BYTES} bytes");
            return Err(Problem::malformed(StatusCode::BAD_REQUEST, &why));
        };
        passed.insert(name.to_owned(), value);
    }
    Ok(passed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_credential_goes_into_the_box() {
        let sent = [
            ("authorization", "Bearer PLANTED"),
            ("proxy-authorization", "Basic PLANTED"),
            ("cookie", "rowhouse_session=PLANTED"),
            ("x-csrf-token", "PLANTED"),
            ("mcp-other", "PLANTED"),
            ("mcp-method", "tools/list"),
            ("mcp-method", "tools/call"),
        ];
        let headers = sent.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let expected = [("mcp-method".to_owned(), "tools/list, tools/call".to_owned())];
        assert_eq!(passed(&headers.collect()).unwrap(), HashMap::from(expected));
    }
}
