//! The overview of a team, and managing its boxes.

use axum::Json;
use axum::extract::State;
use rowhouse_control::PageRequest;
use rowhouse_control::console::{BoxActions, BoxInfo, BoxOutcome, BoxSearch, Overview};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::boxes::Whose;
use super::page;
use crate::Edge;
use crate::extract::{Input, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(get_overview));
    routes.add(routes!(list_boxes));
    routes.add(routes!(act_on_boxes));
}

page!(BoxInfoPage of BoxInfo);

#[derive(Serialize, ToSchema)]
struct BoxOutcomes {
    items: Vec<BoxOutcome>,
}

/// See how the team is doing (admins)
#[utoipa::path(
    get, path = "/api/v1/overview",
    responses((status = OK, description = "Counts, and never content.", body = Overview))
)]
async fn get_overview(State(edge): Edge, caller: Who) -> Result<Json<Overview>> {
    Ok(Json(edge.control.overview(&caller.admin()?).await?))
}

/// List boxes
#[utoipa::path(
    get, path = "/api/v1/boxes",
    params(Whose, BoxSearch, PageRequest),
    responses((status = OK, description = "One page, by member and agent.", body = BoxInfoPage))
)]
async fn list_boxes(
    State(edge): Edge,
    caller: Who,
    Query(whose): Query<Whose>,
    Query(search): Query<BoxSearch>,
    Query(page): Query<PageRequest>,
) -> Result<Json<BoxInfoPage>> {
    Ok(Json(edge.control.boxes(&caller.audience(whose.all)?, &search, &page).await?.into()))
}

/// Stop, restart or reset boxes (their holder, or an admin)
#[utoipa::path(
    post, path = "/api/v1/box-actions",
    request_body = BoxActions,
    responses((status = OK, description = "What became of each.", body = BoxOutcomes))
)]
async fn act_on_boxes(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<BoxActions>,
) -> Result<Json<BoxOutcomes>> {
    Ok(Json(BoxOutcomes { items: edge.control.act_on_boxes(&caller, input).await? }))
}
