//! What a member asks the Builder for.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::builder::{
    Commission, CommissionApproval, CommissionDetails, CommissionFilter, CommissionRevision, NewCommission,
};
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_commissions, add_commission));
    routes.add(routes!(get_commission, remove_commission));
    routes.add(routes!(approve_commission));
    routes.add(routes!(revise_commission));
    routes.add(routes!(cancel_commission));
}

page!(CommissionPage of Commission);

/// List what you have asked the Builder for, the newest first
#[utoipa::path(
    get, path = "/api/v1/commissions",
    params(CommissionFilter, PageRequest),
    responses((status = OK, description = "One page.", body = CommissionPage))
)]
async fn list_commissions(
    State(edge): Edge,
    caller: Who,
    Query(filter): Query<CommissionFilter>,
    Query(page): Query<PageRequest>,
) -> Result<Json<CommissionPage>> {
    Ok(Json(edge.control.commissions(&caller, filter, &page).await?.into()))
}

/// Ask the Builder for a workflow, a skill or an agent
#[utoipa::path(
    post, path = "/api/v1/commissions",
    request_body = NewCommission,
    responses((status = CREATED, description = "The Builder is about to start.", body = Commission))
)]
async fn add_commission(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewCommission>,
) -> Result<(StatusCode, Json<Commission>)> {
    Ok((StatusCode::CREATED, Json(edge.control.add_commission(&caller, input).await?)))
}

/// Get a commission, with its cases, its drafts and their results
#[utoipa::path(
    get, path = "/api/v1/commissions/{commission}",
    params(("commission" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The commission.", body = CommissionDetails))
)]
async fn get_commission(State(edge): Edge, caller: Who, Path(id): Path) -> Result<Json<CommissionDetails>> {
    Ok(Json(edge.control.commission(&edge.control.own_commission(&caller, &id).await?).await?))
}

/// Delete a commission and the Builder's conversation
#[utoipa::path(
    delete, path = "/api/v1/commissions/{commission}",
    params(("commission" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "It is gone. What you had approved stays."))
)]
async fn remove_commission(State(edge): Edge, caller: Who, Path(id): Path) -> Result<StatusCode> {
    edge.control.remove_commission(&edge.control.own_commission(&caller, &id).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Approve the Builder's proposal
///
/// The draft becomes active, with its schedule, and its cases are stored as a suite.
#[utoipa::path(
    post, path = "/api/v1/commissions/{commission}/approval",
    params(("commission" = String, Path, description = "Its id.")),
    request_body = CommissionApproval,
    responses((status = OK, description = "The commission.", body = Commission))
)]
async fn approve_commission(
    State(edge): Edge,
    caller: Who,
    Path(id): Path,
    Input(input): Input<CommissionApproval>,
) -> Result<Json<Commission>> {
    let own = edge.control.own_commission(&caller, &id).await?;
    Ok(Json(edge.control.approve_commission(&own, input).await?))
}

/// Ask the Builder for changes
///
/// Its drafts and any proposal are dropped, the cases are open again, and the tries start anew.
#[utoipa::path(
    post, path = "/api/v1/commissions/{commission}/revisions",
    params(("commission" = String, Path, description = "Its id.")),
    request_body = CommissionRevision,
    responses((status = OK, description = "The commission.", body = Commission))
)]
async fn revise_commission(
    State(edge): Edge,
    caller: Who,
    Path(id): Path,
    Input(input): Input<CommissionRevision>,
) -> Result<Json<Commission>> {
    let own = edge.control.own_commission(&caller, &id).await?;
    Ok(Json(edge.control.revise_commission(&own, input).await?))
}

/// Cancel a commission, or decline its proposal
#[utoipa::path(
    post, path = "/api/v1/commissions/{commission}/cancel",
    params(("commission" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The commission.", body = Commission))
)]
async fn cancel_commission(State(edge): Edge, caller: Who, Path(id): Path) -> Result<Json<Commission>> {
    Ok(Json(edge.control.cancel_commission(&edge.control.own_commission(&caller, &id).await?).await?))
}
