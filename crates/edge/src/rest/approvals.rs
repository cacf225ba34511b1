//! Approvals: listing, following and deciding them.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use axum::response::sse::Event;
use futures::StreamExt;
use rowhouse_control::PageRequest;
use rowhouse_control::approvals::{Approval, ApprovalList, Attendance, DecisionRequest, ReviewRequest};
use utoipa_axum::routes;

use super::{page, streams};
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;
use crate::socket::{self, Upgrade};

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_approvals));
    routes.add(routes!(decide_approval));
    routes.add(routes!(review_approval));
    routes.add(routes!(stream_approvals));
    routes.add(routes!(open_approvals_socket));
}

page!(ApprovalPage of Approval);

/// List pending approvals, newest first
///
/// They are those of your own boxes and of those that you share and, for an admin, those that an admin decides.
#[utoipa::path(
    get, path = "/api/v1/approvals",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = ApprovalPage))
)]
async fn list_approvals(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<ApprovalPage>> {
    Ok(Json(edge.control.approvals(&caller, &page).await?.into()))
}

/// Approve or deny a request
#[utoipa::path(
    post, path = "/api/v1/approvals/{approval}/decision",
    params(("approval" = String, Path, description = "Its id.")),
    request_body = DecisionRequest,
    responses((status = OK, description = "The approval.", body = Approval))
)]
async fn decide_approval(
    State(edge): Edge,
    caller: Who,
    Path(approval): Path,
    Input(input): Input<DecisionRequest>,
) -> Result<Json<Approval>> {
    Ok(Json(edge.control.decide_approval(&caller, &approval, input).await?))
}

/// Ask a second model for its opinion of a request of your own box
///
/// It answers once the model has. The opinion stays on the card, and decides nothing.
#[utoipa::path(
    post, path = "/api/v1/approvals/{approval}/review",
    params(("approval" = String, Path, description = "Its id.")),
    request_body = ReviewRequest,
    responses((status = OK, description = "The approval.", body = Approval))
)]
async fn review_approval(
    State(edge): Edge,
    caller: Who,
    Path(approval): Path,
    Input(input): Input<ReviewRequest>,
) -> Result<Json<Approval>> {
    Ok(Json(edge.control.review_approval(&caller, &approval, input).await?))
}

/// Follow pending approvals by SSE
///
/// Each `data` is one `ApprovalList`. One is sent at once, and one on every change.
#[utoipa::path(
    get, path = "/api/v1/approvals/stream",
    params(Attendance),
    responses((status = OK, description = "A stream of lists.", body = ApprovalList, content_type = "text/event-stream"))
)]
async fn stream_approvals(
    State(edge): Edge,
    caller: Who,
    Query(attendance): Query<Attendance>,
) -> Result<Response> {
    let lists = edge.control.follow_approvals(&caller, attendance).await?;
    Ok(streams::sse(lists.map(|list| Event::default().event("approvals").json_data(list))))
}

/// Follow pending approvals over a WebSocket
///
/// Each text message is one `ApprovalList`, as in the SSE stream.
#[utoipa::path(
    get, path = "/api/v1/approvals/socket",
    params(Attendance),
    responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket."))
)]
async fn open_approvals_socket(
    State(edge): Edge,
    caller: Who,
    Query(attendance): Query<Attendance>,
    upgrade: Result<Upgrade>,
) -> Result<Response> {
    let lists = edge.control.follow_approvals(&caller, attendance).await?;
    Ok(streams::websocket(upgrade?, lists.map(|list| socket::json(&list))))
}
