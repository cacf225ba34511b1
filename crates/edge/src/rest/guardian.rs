//! The Guardian: marks, exemptions, and the model that reviews.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::guardian::{Exemption, Mark, NewExemption, Reviewer};
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_marks));
    routes.add(routes!(clear_mark));
    routes.add(routes!(list_exemptions, add_exemption));
    routes.add(routes!(remove_exemption));
    routes.add(routes!(get_reviewer, set_reviewer));
}

page!(MarkPage of Mark);
page!(ExemptionPage of Exemption);

/// List the boxes that you work in and that have read untrusted content
#[utoipa::path(
    get, path = "/api/v1/guardian/marks",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = MarkPage))
)]
async fn list_marks(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<MarkPage>> {
    Ok(Json(edge.control.marks(&caller, &page).await?.into()))
}

/// Clear a box's mark
///
/// It cuts the box's open connections, and denies what the Guardian holds of it.
#[utoipa::path(
    delete, path = "/api/v1/guardian/marks/{box}",
    params(("box" = String, Path, description = "The box's id.")),
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn clear_mark(State(edge): Edge, caller: Who, Path(id): Path) -> Result<StatusCode> {
    edge.control.clear_mark(&edge.control.marked_box(&caller, &id).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List what the Guardian lets pass in the boxes that you work in
#[utoipa::path(
    get, path = "/api/v1/guardian/exemptions",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = ExemptionPage))
)]
async fn list_exemptions(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<ExemptionPage>> {
    Ok(Json(edge.control.exemptions(&caller, &page).await?.into()))
}

/// Have the Guardian let something pass in your own boxes
#[utoipa::path(
    post, path = "/api/v1/guardian/exemptions",
    request_body = NewExemption,
    responses((status = CREATED, description = "The exemption.", body = Exemption))
)]
async fn add_exemption(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewExemption>,
) -> Result<(StatusCode, Json<Exemption>)> {
    Ok((StatusCode::CREATED, Json(edge.control.add_exemption(&caller, input).await?)))
}

/// Remove an exemption
#[utoipa::path(
    delete, path = "/api/v1/guardian/exemptions/{exemption}",
    params(("exemption" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn remove_exemption(State(edge): Edge, caller: Who, Path(exemption): Path) -> Result<StatusCode> {
    edge.control.remove_exemption(&caller, &exemption).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Get the model that reviews what the Guardian holds of yours
#[utoipa::path(
    get, path = "/api/v1/guardian/reviewer",
    responses((status = OK, description = "Your choice.", body = Reviewer))
)]
async fn get_reviewer(State(edge): Edge, caller: Who) -> Result<Json<Reviewer>> {
    Ok(Json(edge.control.reviewer(&caller).await?))
}

/// Choose that model, by its id or its name, or none
#[utoipa::path(
    put, path = "/api/v1/guardian/reviewer",
    request_body = Reviewer,
    responses((status = OK, description = "Your choice.", body = Reviewer))
)]
async fn set_reviewer(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<Reviewer>,
) -> Result<Json<Reviewer>> {
    Ok(Json(edge.control.set_reviewer(&caller, input).await?))
}
