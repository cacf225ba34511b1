//! Links that reset a password.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use rowhouse_control::accounts::Me;
use rowhouse_control::sign_in::{PasswordReset, ResetLink, ResetPreview, ResetRequest, ResetToken};
use utoipa_axum::routes;

use super::welcome;
use crate::Edge;
use crate::cookie::SetCookie;
use crate::extract::{Input, PUBLIC_JSON_BYTES, Who};
use crate::problem::Result;
use crate::server::Peer;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(make_reset_link));
    routes.add_public(routes!(look_up_reset));
    routes.add_public(routes!(reset_password));
}

/// Make a link that resets a member's password
///
/// It takes the token in the server's data folder. No session or API token will do, not even the operator's.
#[utoipa::path(
    post, path = "/api/v1/password-resets",
    request_body = ResetRequest,
    responses((status = CREATED, description = "The link.", body = ResetLink))
)]
async fn make_reset_link(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<ResetRequest>,
) -> Result<(StatusCode, Json<ResetLink>)> {
    Ok((StatusCode::CREATED, Json(edge.control.make_reset_link(&caller.operator()?, input).await?)))
}

/// See whom a reset link is for
#[utoipa::path(
    post, path = "/api/v1/password-resets/lookup",
    request_body = ResetToken,
    responses((status = OK, description = "The link can be used.", body = ResetPreview))
)]
async fn look_up_reset(
    State(edge): Edge,
    Input(input): Input<ResetToken, PUBLIC_JSON_BYTES>,
) -> Result<Json<ResetPreview>> {
    Ok(Json(edge.control.look_up_reset(input).await?))
}

/// Use a reset link to set a password
///
/// It ends the member's sessions, second factor and single sign-on.
#[utoipa::path(
    post, path = "/api/v1/password-resets/accept",
    request_body = PasswordReset,
    responses((status = OK, description = "Signed in; the cookie is set.", body = Me))
)]
async fn reset_password(
    State(edge): Edge,
    Extension(Peer(from)): Extension<Peer>,
    headers: HeaderMap,
    Input(input): Input<PasswordReset, PUBLIC_JSON_BYTES>,
) -> Result<(SetCookie, Json<Me>)> {
    let session = edge.control.reset_password(input, from).await?;
    Ok(welcome(&edge, session, &headers, from).await)
}
