//! Operations: listing, following and cancelling slow work. The routes that begin one are with their features.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::response::sse::Event;
use futures::StreamExt;
use rowhouse_control::PageRequest;
use rowhouse_control::operations::{Operation, OperationFrame, OperationSearch};
use utoipa_axum::routes;

use super::page;
use super::streams::{self, Start};
use crate::Edge;
use crate::extract::{Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;
use crate::socket::{self, Upgrade};

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_operations));
    routes.add(routes!(get_operation));
    routes.add(routes!(stream_operation));
    routes.add(routes!(open_operation_socket));
    routes.add(routes!(cancel_operation));
}

page!(OperationPage of Operation);

/// List operations, the latest first
///
/// Those of your own boxes and of the boxes that you share, and for the operator those of images.
#[utoipa::path(
    get, path = "/api/v1/operations",
    params(OperationSearch, PageRequest),
    responses((status = OK, description = "One page.", body = OperationPage))
)]
async fn list_operations(
    State(edge): Edge,
    caller: Who,
    Query(search): Query<OperationSearch>,
    Query(page): Query<PageRequest>,
) -> Result<Json<OperationPage>> {
    Ok(Json(edge.control.operations(&caller, search, &page).await?.into()))
}

/// Get one operation
#[utoipa::path(
    get, path = "/api/v1/operations/{operation}",
    params(("operation" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The operation.", body = Operation))
)]
async fn get_operation(State(edge): Edge, caller: Who, Path(operation): Path) -> Result<Json<Operation>> {
    Ok(Json(edge.control.seen_operation(&caller, &operation).await?.operation()))
}

/// Follow an operation by SSE
///
/// It sends the stored steps and lines, each with its `seq` as `id`, and then the operation. It does so again after
/// each change, and ends once the operation has. Each `data` is one `OperationFrame` and `event` is its type.
#[utoipa::path(
    get, path = "/api/v1/operations/{operation}/events",
    params(
        ("operation" = String, Path, description = "Its id."),
        Start,
        ("Last-Event-ID" = Option<u64>, Header, nullable = false, description = "Takes the place of `after`.")
    ),
    responses((status = OK, description = "A stream of frames.", body = OperationFrame, content_type = "text/event-stream"))
)]
async fn stream_operation(
    State(edge): Edge,
    caller: Who,
    Path(operation): Path,
    Query(start): Query<Start>,
    headers: HeaderMap,
) -> Result<Response> {
    let seen = edge.control.seen_operation(&caller, &operation).await?;
    let after = streams::resumed_after(&headers)?.unwrap_or(start.after);
    Ok(streams::sse(edge.control.follow_operation(seen, after)?.map(|frame| {
        let event = match &frame {
            OperationFrame::Step(step) => Event::default().id(step.seq.to_string()).event("step"),
            OperationFrame::Log(line) => Event::default().id(line.seq.to_string()).event("log"),
            OperationFrame::Operation { .. } => Event::default().event("operation"),
        };
        event.json_data(frame)
    })))
}

/// Follow an operation over a WebSocket
///
/// Each text message is one `OperationFrame`, as in the SSE stream.
#[utoipa::path(
    get, path = "/api/v1/operations/{operation}/socket",
    params(("operation" = String, Path, description = "Its id."), Start),
    responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket."))
)]
async fn open_operation_socket(
    State(edge): Edge,
    caller: Who,
    Path(operation): Path,
    Query(start): Query<Start>,
    upgrade: Result<Upgrade>,
) -> Result<Response> {
    let seen = edge.control.seen_operation(&caller, &operation).await?;
    let (upgrade, frames) = (upgrade?, edge.control.follow_operation(seen, start.after)?);
    Ok(streams::websocket(upgrade, frames.map(|frame| socket::json(&frame))))
}

/// Cancel an operation
///
/// It ends soon after. One that is just passing the point from which it cannot be stopped goes on to its end.
#[utoipa::path(
    post, path = "/api/v1/operations/{operation}/cancel",
    params(("operation" = String, Path, description = "Its id.")),
    responses((status = ACCEPTED, description = "The operation.", body = Operation))
)]
async fn cancel_operation(
    State(edge): Edge,
    caller: Who,
    Path(operation): Path,
) -> Result<(StatusCode, Json<Operation>)> {
    let seen = edge.control.seen_operation(&caller, &operation).await?;
    Ok((StatusCode::ACCEPTED, Json(edge.control.cancel_operation(&seen).await?)))
}
