//! What the server says of itself, to anyone.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use utoipa_axum::routes;

use crate::Edge;
use crate::problem::Result;
use crate::site::Routes;

pub(crate) fn routes(routes: &mut Routes) {
    routes.add_public(routes!(get_health));
    routes.add_public(routes!(get_readiness));
    routes.add_public(routes!(get_openapi));
}

/// Whether the edge runs
#[utoipa::path(get, path = "/healthz", responses((status = OK, description = "It runs.", body = String)))]
async fn get_health() -> &'static str {
    "ok\n"
}

/// Whether a box can be started
#[utoipa::path(get, path = "/readyz", responses((status = OK, description = "It can.", body = String)))]
async fn get_readiness(State(edge): Edge) -> Result<&'static str> {
    edge.control.ready().await?;
    Ok("ready\n")
}

/// This document
#[utoipa::path(get, path = "/api/openapi.json", responses((status = OK, description = "OpenAPI 3.1.", body = Object)))]
async fn get_openapi() -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], crate::site::DOCUMENT.as_str())
}
