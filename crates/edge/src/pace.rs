//! Counts each request of a member against their rate limit, once a gate has found out who they are.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use rowhouse_control::access::{Caller, McpBox};

use crate::Edge;
use crate::problem::Result;

pub(crate) async fn count(State(edge): Edge, request: Request, next: Next) -> Result<Response> {
    if let Some(caller) = request.extensions().get::<Caller>() {
        edge.control.count_request(caller).await?;
    } else if let Some(target) = request.extensions().get::<McpBox>() {
        edge.control.count_mcp_request(target).await?;
    }
    Ok(next.run(request).await)
}
