//! Orgs, their teams, and who is in them.

mod profile;
mod sheets;
mod teams;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::accounts::Invitation;
use rowhouse_control::orgs::{FoundedOrg, NewOrg, NewOwner, Org};
use utoipa_axum::routes;

pub(crate) use self::teams::take_team_from_query;
use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_orgs, add_org));
    routes.add(routes!(remove_org));
    routes.add(routes!(invite_owner));
    profile::routes(routes);
    sheets::routes(routes);
    teams::routes(routes);
}

page!(OrgPage of Org);

/// List the orgs, by name (operator)
#[utoipa::path(
    get, path = "/api/v1/orgs",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = OrgPage))
)]
async fn list_orgs(State(edge): Edge, caller: Who, Query(page): Query<PageRequest>) -> Result<Json<OrgPage>> {
    Ok(Json(edge.control.orgs(&caller.operator()?, &page).await?.into()))
}

/// Add an org, and invite its first owner (operator)
#[utoipa::path(
    post, path = "/api/v1/orgs",
    request_body = NewOrg,
    responses((status = CREATED, description = "The org, and its owner's link.", body = FoundedOrg))
)]
async fn add_org(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewOrg>,
) -> Result<(StatusCode, Json<FoundedOrg>)> {
    Ok((StatusCode::CREATED, Json(edge.control.add_org(&caller.operator()?, input).await?)))
}

/// Delete an org, with all its teams, members and data (operator)
#[utoipa::path(
    delete, path = "/api/v1/orgs/{org}",
    params(("org" = String, Path, description = "A name or an id.")),
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn remove_org(State(edge): Edge, caller: Who, Path(org): Path) -> Result<StatusCode> {
    edge.control.remove_org(&caller.operator()?, &org).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Invite a further owner of an org, or one who has yet to join (operator)
#[utoipa::path(
    post, path = "/api/v1/orgs/{org}/owners",
    params(("org" = String, Path, description = "A name or an id.")),
    request_body = NewOwner,
    responses((status = CREATED, description = "The owner and their link.", body = Invitation))
)]
async fn invite_owner(
    State(edge): Edge,
    caller: Who,
    Path(org): Path,
    Input(input): Input<NewOwner>,
) -> Result<(StatusCode, Json<Invitation>)> {
    Ok((StatusCode::CREATED, Json(edge.control.invite_owner(&caller.operator()?, &org, input).await?)))
}
