//! Building an image.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::images::NewImageBuild;
use rowhouse_control::operations::Operation;
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{Input, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(build_image));
}

/// Build an image with git, Python, Node, Chromium and the desktop (operator)
///
/// Only on the `native` backend. apt runs in a box that can reach nothing but the mirror. The operation's `result` has
/// the image's `name`, `digest` and `size_bytes`.
#[utoipa::path(
    post, path = "/api/v1/image-builds",
    request_body = NewImageBuild,
    responses((status = ACCEPTED, description = "The build has begun.", body = Operation))
)]
async fn build_image(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewImageBuild>,
) -> Result<(StatusCode, Json<Operation>)> {
    Ok((StatusCode::ACCEPTED, Json(edge.control.build_image(&caller.operator()?, input).await?)))
}
