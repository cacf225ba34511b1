//! The MCP clients that a member has let in, and the consent page's calls.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use rowhouse_control::PageRequest;
use rowhouse_control::mcp::{
    Consent, ConsentDecision, ConsentOutcome, ConsentQuery, McpClient, McpToken, McpTokenRequest,
};
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::mcp::site;
use crate::problem::Result;
use crate::site::Routes;

page!(McpClientPage of McpClient);

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_mcp_clients, create_mcp_token));
    routes.add(routes!(revoke_mcp_client));
    routes.add(routes!(look_up_consent));
    routes.add(routes!(decide_consent));
}

/// List the MCP clients that you have let in
#[utoipa::path(
    get, path = "/api/v1/mcp-clients",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = McpClientPage))
)]
async fn list_mcp_clients(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<McpClientPage>> {
    Ok(Json(edge.control.mcp_clients(&caller, &page).await?.into()))
}

/// Make a token for an MCP client, which opens one agent's tools and nothing else
#[utoipa::path(
    post, path = "/api/v1/mcp-clients",
    request_body = McpTokenRequest,
    responses((status = CREATED, description = "The token.", body = McpToken))
)]
async fn create_mcp_token(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<McpTokenRequest>,
) -> Result<(StatusCode, Json<McpToken>)> {
    let own = edge.control.own_box(&caller, input.agent.as_deref()).await?;
    Ok((StatusCode::CREATED, Json(edge.control.create_mcp_token(&own, input.label.as_deref()).await?)))
}

/// Revoke one of your MCP clients, and end its calls
#[utoipa::path(
    delete, path = "/api/v1/mcp-clients/{client}",
    params(("client" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn revoke_mcp_client(State(edge): Edge, caller: Who, Path(client): Path) -> Result<StatusCode> {
    edge.control.revoke_mcp_client(&caller, &client).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// See what an MCP client asks for
#[utoipa::path(
    post, path = "/api/v1/consents/lookup",
    request_body = ConsentQuery,
    responses((status = OK, description = "What you would agree to.", body = Consent))
)]
async fn look_up_consent(
    State(edge): Edge,
    caller: Who,
    headers: HeaderMap,
    Input(input): Input<ConsentQuery>,
) -> Result<Json<Consent>> {
    Ok(Json(edge.control.consent(&caller, &site(&headers, &edge.public_url), &input.query).await?))
}

/// Allow or deny what an MCP client asks for
#[utoipa::path(
    post, path = "/api/v1/consents",
    request_body = ConsentDecision,
    responses((status = OK, description = "The answer, for the browser to carry.", body = ConsentOutcome))
)]
async fn decide_consent(
    State(edge): Edge,
    caller: Who,
    headers: HeaderMap,
    Input(input): Input<ConsentDecision>,
) -> Result<Json<ConsentOutcome>> {
    Ok(Json(edge.control.decide_consent(&caller, &site(&headers, &edge.public_url), input).await?))
}
