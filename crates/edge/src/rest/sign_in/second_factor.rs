//! A member's authenticator app and recovery codes.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use rowhouse_control::sign_in::{FirstCode, Proof, RecoveryCodes, SecondFactorSeed, SignInMethods};
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{Input, Who};
use crate::problem::Result;
use crate::server::Peer;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(get_sign_in_methods));
    routes.add(routes!(begin_second_factor, confirm_second_factor));
    routes.add(routes!(remove_second_factor));
    routes.add(routes!(renew_recovery_codes));
}

/// How you sign in
#[utoipa::path(
    get, path = "/api/v1/me/sign-in",
    responses((status = OK, description = "Your ways in.", body = SignInMethods))
)]
async fn get_sign_in_methods(State(edge): Edge, caller: Who) -> Result<Json<SignInMethods>> {
    Ok(Json(edge.control.sign_in_methods(&caller).await?))
}

/// Get a seed for an authenticator app
///
/// It counts once you have confirmed it.
#[utoipa::path(
    post, path = "/api/v1/me/second-factor",
    request_body = Proof,
    responses((status = OK, description = "The seed.", body = SecondFactorSeed))
)]
async fn begin_second_factor(
    State(edge): Edge,
    caller: Who,
    Extension(Peer(from)): Extension<Peer>,
    Input(input): Input<Proof>,
) -> Result<Json<SecondFactorSeed>> {
    Ok(Json(edge.control.begin_second_factor(&caller, input, from).await?))
}

/// Turn your authenticator app on with its first code, which ends your other sessions
#[utoipa::path(
    put, path = "/api/v1/me/second-factor",
    request_body = FirstCode,
    responses((status = OK, description = "It is on.", body = RecoveryCodes))
)]
async fn confirm_second_factor(
    State(edge): Edge,
    caller: Who,
    Extension(Peer(from)): Extension<Peer>,
    Input(input): Input<FirstCode>,
) -> Result<Json<RecoveryCodes>> {
    Ok(Json(edge.control.confirm_second_factor(&caller, input, from).await?))
}

/// Turn your authenticator app off
#[utoipa::path(
    post, path = "/api/v1/me/second-factor/removal",
    request_body = Proof,
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn remove_second_factor(
    State(edge): Edge,
    caller: Who,
    Extension(Peer(from)): Extension<Peer>,
    Input(input): Input<Proof>,
) -> Result<StatusCode> {
    edge.control.remove_second_factor(&caller, input, from).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Replace your recovery codes
#[utoipa::path(
    post, path = "/api/v1/me/recovery-codes",
    request_body = Proof,
    responses((status = OK, description = "The new ones.", body = RecoveryCodes))
)]
async fn renew_recovery_codes(
    State(edge): Edge,
    caller: Who,
    Extension(Peer(from)): Extension<Peer>,
    Input(input): Input<Proof>,
) -> Result<Json<RecoveryCodes>> {
    Ok(Json(edge.control.renew_recovery_codes(&caller, input, from).await?))
}
