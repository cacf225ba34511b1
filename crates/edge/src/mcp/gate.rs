//! What every request to `/mcp/{agent}` passes before its body is looked at.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use rowhouse_control::Error;
use rowhouse_control::access::McpBox;
use serde::Serialize;
use url::{Host, Url};
use utoipa::ToSchema;

use super::oauth::{RESOURCE_METADATA, site};
use crate::extract::Path;
use crate::gate::{bearer, is_own_origin, scope, text};
use crate::problem::{Problem, Result};
use crate::{Edge, Shared};

/// The first of the codes that JSON-RPC leaves to a server.
const SERVER_ERROR: i32 = -32000;

/// What an MCP client can show its user. It has no `id`, as the edge has not read the request.
#[derive(Serialize, ToSchema)]
pub(crate) struct JsonRpcError {
    jsonrpc: &'static str,
    error: JsonRpcFault,
}

#[derive(Serialize, ToSchema)]
struct JsonRpcFault {
    code: i32,
    /// The cause and the remedy.
    message: String,
    data: Problem,
}

pub(crate) async fn clients_only(
    State(edge): Edge,
    Path(agent): Path,
    mut request: Request,
    next: Next,
) -> Response {
    let mut metadata = site(request.headers(), &edge.public_url);
    metadata.set_path(&format!("{RESOURCE_METADATA}{}", request.uri().path()));
    let error = if bearer(request.headers()).is_some() { r#", error="invalid_token""# } else { "" };

    let mut response = match admit(&edge, request.headers(), &agent).await {
        Ok(target) => {
            request.extensions_mut().insert(target);
            next.run(request).await
        }
        Err(problem) => problem.into_response(),
    };
    // It tells the client where to sign in (RFC 9728).
    if response.status() == StatusCode::UNAUTHORIZED
        && let Ok(challenge) = format!(r#"Bearer resource_metadata="{metadata}"{error}"#).parse()
    {
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    if let Some(data) = response.extensions_mut().remove::<Problem>() {
        let error =
            JsonRpcFault { code: SERVER_ERROR, message: format!("{} {}", data.detail, data.remedy), data };
        response.headers_mut().remove(CONTENT_LENGTH);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        *response.body_mut() = Json(JsonRpcError { jsonrpc: "2.0", error }).into_response().into_body();
    }
    response
}

/// The cookie counts for nothing here, so no page can have a browser fetch what a box has written.
async fn admit(edge: &Shared, headers: &HeaderMap, agent: &str) -> Result<McpBox> {
    if headers.contains_key(ORIGIN) && !is_surely_own_origin(headers, &edge.public_url) {
        let mut problem = Problem::foreign_origin();
        problem.remedy = "Use an MCP client that is not a web page.".into();
        return Err(problem);
    }
    let token = bearer(headers).ok_or(Error::NotSignedIn)?;
    Ok(edge.control.mcp_box(token, scope(headers), agent).await?)
}

/// A stranger can point a name of theirs at us, and their page's `Origin` then agrees with its `Host`.
fn is_surely_own_origin(headers: &HeaderMap, public_url: &Url) -> bool {
    let Some(origin) = text(headers, ORIGIN).and_then(|origin| Url::parse(origin).ok()) else { return false };
    let is_known = match origin.host() {
        Some(Host::Domain(name)) => name == "localhost" || public_url.domain() == Some(name),
        _ => true,
    };
    is_known && is_own_origin(headers, public_url)
}
