//! The caller's own org: its display name and its logo.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use rowhouse_control::orgs::{LOGO_BYTES, OrgChange, OrgProfile};
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{self, Input, Who};
use crate::problem::Result;
use crate::rest::files::FileBytes;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(get_org, change_org));
    routes.add(routes!(get_logo, set_logo, remove_logo));
}

/// Show your org
#[utoipa::path(get, path = "/api/v1/org", responses((status = OK, description = "The org.", body = OrgProfile)))]
async fn get_org(State(edge): Edge, caller: Who) -> Result<Json<OrgProfile>> {
    Ok(Json(edge.control.org_profile(&caller).await?))
}

/// Change your org's display name (owner)
#[utoipa::path(
    patch, path = "/api/v1/org",
    request_body = OrgChange,
    responses((status = OK, description = "The org.", body = OrgProfile))
)]
async fn change_org(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<OrgChange>,
) -> Result<Json<OrgProfile>> {
    Ok(Json(edge.control.change_org(&caller.owner()?, input).await?))
}

/// Fetch your org's logo
#[utoipa::path(
    get, path = "/api/v1/org/logo",
    responses((status = OK, description = "The picture.", body = FileBytes, content_type = "image/*"))
)]
async fn get_logo(State(edge): Edge, caller: Who) -> Result<Response> {
    let logo = edge.control.logo(&caller).await?;
    Ok(([(CONTENT_TYPE, logo.media_type)], logo.bytes).into_response())
}

/// Set your org's logo (owner)
///
/// The body is a PNG, JPEG, GIF or WebP picture of at most 256 KiB.
#[utoipa::path(
    put, path = "/api/v1/org/logo",
    request_body(content = FileBytes, content_type = "application/octet-stream"),
    responses((status = OK, description = "The org.", body = OrgProfile))
)]
async fn set_logo(State(edge): Edge, caller: Who, body: Body) -> Result<Json<OrgProfile>> {
    let picture = extract::read(body, LOGO_BYTES).await?;
    caller.confirm().await?;
    Ok(Json(edge.control.set_logo(&caller.owner()?, Some(&picture)).await?))
}

/// Remove your org's logo (owner)
#[utoipa::path(
    delete, path = "/api/v1/org/logo",
    responses((status = OK, description = "The org.", body = OrgProfile))
)]
async fn remove_logo(State(edge): Edge, caller: Who) -> Result<Json<OrgProfile>> {
    Ok(Json(edge.control.set_logo(&caller.owner()?, None).await?))
}
