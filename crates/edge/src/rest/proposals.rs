//! The Optimizer, and its proposals.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::operations::Operation;
use rowhouse_control::proposals::{
    OptimizerSettings, OptimizerStatus, Proposal, ProposalDecision, ProposalFilter,
};
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(get_optimizer, set_optimizer));
    routes.add(routes!(start_review));
    routes.add(routes!(list_proposals));
    routes.add(routes!(get_proposal));
    routes.add(routes!(decide_proposal));
}

page!(ProposalPage of Proposal);

/// Get when the Optimizer reviews what you have in this team
#[utoipa::path(
    get, path = "/api/v1/optimizer",
    responses((status = OK, description = "Its setting and its times.", body = OptimizerStatus))
)]
async fn get_optimizer(State(edge): Edge, caller: Who) -> Result<Json<OptimizerStatus>> {
    Ok(Json(edge.control.optimizer(&caller).await?))
}

/// Turn your weekly review on or off
#[utoipa::path(
    put, path = "/api/v1/optimizer",
    request_body = OptimizerSettings,
    responses((status = OK, description = "Its setting and its times.", body = OptimizerStatus))
)]
async fn set_optimizer(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<OptimizerSettings>,
) -> Result<Json<OptimizerStatus>> {
    Ok(Json(edge.control.set_optimizer(&caller, input).await?))
}

/// Have the Optimizer review your history now
///
/// It changes nothing but your proposals. Trying cheaper models counts against your budgets. The operation's `result`
/// counts the `new` and the `open` proposals, and the trials of models that came to no verdict, as `untried`.
#[utoipa::path(
    post, path = "/api/v1/optimizer/reviews",
    responses((status = ACCEPTED, description = "The operation.", body = Operation))
)]
async fn start_review(State(edge): Edge, caller: Who) -> Result<(StatusCode, Json<Operation>)> {
    Ok((StatusCode::ACCEPTED, Json(edge.control.start_review(&caller).await?)))
}

/// List your proposals, the latest first
#[utoipa::path(
    get, path = "/api/v1/proposals",
    params(ProposalFilter, PageRequest),
    responses((status = OK, description = "One page.", body = ProposalPage))
)]
async fn list_proposals(
    State(edge): Edge,
    caller: Who,
    Query(filter): Query<ProposalFilter>,
    Query(page): Query<PageRequest>,
) -> Result<Json<ProposalPage>> {
    Ok(Json(edge.control.proposals(&caller, filter, &page).await?.into()))
}

/// Get a proposal
#[utoipa::path(
    get, path = "/api/v1/proposals/{proposal}",
    params(("proposal" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The proposal.", body = Proposal))
)]
async fn get_proposal(State(edge): Edge, caller: Who, Path(proposal): Path) -> Result<Json<Proposal>> {
    let own = edge.control.own_proposal(&caller, &proposal).await?;
    Ok(Json(edge.control.proposal(&own)?))
}

/// Accept, dismiss or undo a proposal
///
/// An id always stands for the same change. If what it would change is no longer as the proposal has it, the answer
/// is 409 and nothing is changed.
#[utoipa::path(
    post, path = "/api/v1/proposals/{proposal}/decision",
    params(("proposal" = String, Path, description = "Its id.")),
    request_body = ProposalDecision,
    responses((status = OK, description = "The proposal.", body = Proposal))
)]
async fn decide_proposal(
    State(edge): Edge,
    caller: Who,
    Path(proposal): Path,
    Input(input): Input<ProposalDecision>,
) -> Result<Json<Proposal>> {
    let own = edge.control.own_proposal(&caller, &proposal).await?;
    Ok(Json(edge.control.decide_proposal(&own, input).await?))
}
