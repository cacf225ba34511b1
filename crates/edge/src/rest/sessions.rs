//! Signing in and out, and API tokens.

use axum::Extension;
use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use rowhouse_control::PageRequest;
use rowhouse_control::accounts::{
    AcceptInvite, InvitePreview, InviteToken, Login, Me, NewToken, PasswordChange, SignIn, Token,
    TokenRequest,
};
use utoipa_axum::routes;

use super::page;
use super::sign_in::welcome;
use crate::Edge;
use crate::cookie::{self, SetCookie};
use crate::extract::{Input, PUBLIC_JSON_BYTES, Path, Query, Who};
use crate::problem::Result;
use crate::server::Peer;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add_public(routes!(look_up_invite));
    routes.add_public(routes!(accept_invite));
    routes.add_public(routes!(sign_in));
    routes.add(routes!(sign_out));
    routes.add_public(routes!(login));
    routes.add(routes!(get_me));
    routes.add(routes!(change_password));
    routes.add(routes!(list_tokens, create_token));
    routes.add(routes!(list_devices));
    routes.add(routes!(revoke_token));
}

page!(TokenPage of Token);

/// See whom an invite is for
#[utoipa::path(
    post, path = "/api/v1/invites/lookup",
    request_body = InviteToken,
    responses((status = OK, description = "The invite can be used.", body = InvitePreview))
)]
async fn look_up_invite(
    State(edge): Edge,
    Input(input): Input<InviteToken, PUBLIC_JSON_BYTES>,
) -> Result<Json<InvitePreview>> {
    Ok(Json(edge.control.look_up_invite(input).await?))
}

/// Use an invite to set a password
#[utoipa::path(
    post, path = "/api/v1/invites/accept",
    request_body = AcceptInvite,
    responses((status = OK, description = "Signed in; the cookie is set.", body = Me))
)]
async fn accept_invite(
    State(edge): Edge,
    Extension(Peer(from)): Extension<Peer>,
    headers: HeaderMap,
    Input(input): Input<AcceptInvite, PUBLIC_JSON_BYTES>,
) -> Result<(SetCookie, Json<Me>)> {
    let session = edge.control.accept_invite(input).await?;
    Ok(welcome(&edge, session, &headers, from).await)
}

/// Sign a browser in
///
/// Wrong passwords and codes are throttled: 429.
#[utoipa::path(
    post, path = "/api/v1/session",
    request_body = SignIn,
    responses((status = OK, description = "Signed in; the cookie is set.", body = Me))
)]
async fn sign_in(
    State(edge): Edge,
    Extension(Peer(from)): Extension<Peer>,
    headers: HeaderMap,
    Input(input): Input<SignIn, PUBLIC_JSON_BYTES>,
) -> Result<(SetCookie, Json<Me>)> {
    let session = edge.control.sign_in(input, from).await?;
    Ok(welcome(&edge, session, &headers, from).await)
}

/// End the calling session, or revoke the calling API token
#[utoipa::path(delete, path = "/api/v1/session", responses((status = NO_CONTENT, description = "Done.")))]
async fn sign_out(State(edge): Edge, caller: Who) -> Result<(StatusCode, SetCookie)> {
    edge.control.sign_out(&caller).await?;
    Ok((StatusCode::NO_CONTENT, cookie::clear(&edge.public_url)))
}

/// Trade a password for an API token
///
/// Throttled together with signing in.
#[utoipa::path(
    post, path = "/api/v1/login",
    request_body = Login,
    responses((status = OK, description = "The token.", body = NewToken))
)]
async fn login(
    State(edge): Edge,
    Extension(Peer(from)): Extension<Peer>,
    Input(input): Input<Login, PUBLIC_JSON_BYTES>,
) -> Result<Json<NewToken>> {
    Ok(Json(edge.control.login(input, from).await?))
}

/// Who is calling
#[utoipa::path(get, path = "/api/v1/me", responses((status = OK, description = "The caller.", body = Me)))]
async fn get_me(caller: Who) -> Result<Json<Me>> {
    Ok(Json(Me::from(&caller.0)))
}

/// Change your password, which ends your other sessions
#[utoipa::path(
    put, path = "/api/v1/me/password",
    request_body = PasswordChange,
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn change_password(
    State(edge): Edge,
    caller: Who,
    Extension(Peer(from)): Extension<Peer>,
    Input(input): Input<PasswordChange>,
) -> Result<StatusCode> {
    edge.control.change_password(&caller, input, from).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List your API tokens
#[utoipa::path(
    get, path = "/api/v1/tokens",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = TokenPage))
)]
async fn list_tokens(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<TokenPage>> {
    Ok(Json(edge.control.tokens(&caller, &page).await?.into()))
}

/// List the browsers and command lines that are signed in as you
#[utoipa::path(
    get, path = "/api/v1/devices",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = TokenPage))
)]
async fn list_devices(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<TokenPage>> {
    Ok(Json(edge.control.devices(&caller, &page).await?.into()))
}

/// Make an API token
///
/// It takes the scope `all`, and cannot outlast the API token that makes it.
#[utoipa::path(
    post, path = "/api/v1/tokens",
    request_body = TokenRequest,
    responses((status = CREATED, description = "The token.", body = NewToken))
)]
async fn create_token(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<TokenRequest>,
) -> Result<(StatusCode, Json<NewToken>)> {
    let holder = edge.control.token_holder(&caller, input.member.as_deref()).await?;
    Ok((StatusCode::CREATED, Json(edge.control.create_token(&holder, input).await?)))
}

/// Revoke one of your tokens or devices, and end what was opened with it
#[utoipa::path(
    delete, path = "/api/v1/tokens/{token}",
    params(("token" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn revoke_token(State(edge): Edge, caller: Who, Path(token): Path) -> Result<StatusCode> {
    edge.control.revoke_token(&caller, &token).await?;
    Ok(StatusCode::NO_CONTENT)
}
