//! Signing a command line in from a browser.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use rowhouse_control::sign_in::{
    DeviceCode, DeviceDecision, DeviceOutcome, DevicePreview, DeviceRequest, DeviceTicket, UserCode,
};
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{Input, PUBLIC_JSON_BYTES, Who};
use crate::problem::Result;
use crate::server::Peer;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add_public(routes!(request_device));
    routes.add_public(routes!(collect_device_token));
    routes.add(routes!(look_up_device));
    routes.add(routes!(decide_device));
}

/// Ask to be let in as a device
///
/// Show `user_code` and `url` to a person, and then ask for the token every `interval_s`.
#[utoipa::path(
    post, path = "/api/v1/device-requests",
    request_body = DeviceRequest,
    responses((status = CREATED, description = "It waits.", body = DeviceTicket))
)]
async fn request_device(
    State(edge): Edge,
    Extension(Peer(from)): Extension<Peer>,
    Input(input): Input<DeviceRequest, PUBLIC_JSON_BYTES>,
) -> Result<(StatusCode, Json<DeviceTicket>)> {
    Ok((StatusCode::CREATED, Json(edge.control.request_device(input, from).await?)))
}

/// Collect a device's token
///
/// It is given once. After a denial or ten minutes, the answer is 404.
#[utoipa::path(
    post, path = "/api/v1/device-requests/token",
    request_body = DeviceCode,
    responses((status = OK, description = "The token, or none yet.", body = DeviceOutcome))
)]
async fn collect_device_token(
    State(edge): Edge,
    Input(input): Input<DeviceCode, PUBLIC_JSON_BYTES>,
) -> Result<Json<DeviceOutcome>> {
    Ok(Json(edge.control.collect_device_token(input).await?))
}

/// See what a device asks for
#[utoipa::path(
    post, path = "/api/v1/device-requests/lookup",
    request_body = UserCode,
    responses((status = OK, description = "It waits.", body = DevicePreview))
)]
async fn look_up_device(
    State(edge): Edge,
    caller: Who,
    Extension(Peer(from)): Extension<Peer>,
    Input(input): Input<UserCode>,
) -> Result<Json<DevicePreview>> {
    Ok(Json(edge.control.look_up_device(&caller, input, from).await?))
}

/// Let a device act as you, or deny it
#[utoipa::path(
    post, path = "/api/v1/device-decisions",
    request_body = DeviceDecision,
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn decide_device(
    State(edge): Edge,
    caller: Who,
    Extension(Peer(from)): Extension<Peer>,
    Input(input): Input<DeviceDecision>,
) -> Result<StatusCode> {
    edge.control.decide_device(&caller, input, from).await?;
    Ok(StatusCode::NO_CONTENT)
}
