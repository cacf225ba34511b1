//! Making and ending shares, and an org's rules for them. What a viewer calls is in `shared.rs`.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::shares::{NewShare, Share, ShareRules, ShareRulesChange, ShareWithUrl};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_shares, add_share));
    routes.add(routes!(revoke_share));
    routes.add(routes!(get_share_rules, change_share_rules));
}

page!(SharePage of Share);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// For an admin: those of the whole team.
    #[serde(default)]
    all: bool,
}

/// List your shares, the latest first
#[utoipa::path(
    get, path = "/api/v1/shares", params(Whose, PageRequest),
    responses((status = OK, description = "One page of those that have not expired.", body = SharePage))
)]
async fn list_shares(
    State(edge): Edge,
    caller: Who,
    Query(Whose { all }): Query<Whose>,
    Query(page): Query<PageRequest>,
) -> Result<Json<SharePage>> {
    Ok(Json(edge.control.shares(&caller.audience(all)?, &page).await?.into()))
}

/// Share a conversation or your screen
///
/// The link could outlast a token that expires, so such a token cannot make one.
#[utoipa::path(
    post, path = "/api/v1/shares",
    request_body = NewShare,
    responses((status = CREATED, description = "The share, and its link.", body = ShareWithUrl))
)]
async fn add_share(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewShare>,
) -> Result<(StatusCode, Json<ShareWithUrl>)> {
    Ok((StatusCode::CREATED, Json(edge.control.add_share(&caller, input).await?)))
}

/// Revoke a share
///
/// An admin may revoke any in the team.
#[utoipa::path(
    delete, path = "/api/v1/shares/{share}",
    params(("share" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "Its link has ended, and what is open through it is cut."))
)]
async fn revoke_share(State(edge): Edge, caller: Who, Path(share): Path) -> Result<StatusCode> {
    edge.control.revoke_share(&edge.control.revocable_share(&caller, &share).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Get what your org lets its members share
#[utoipa::path(
    get, path = "/api/v1/share-rules",
    responses((status = OK, description = "The rules.", body = ShareRules))
)]
async fn get_share_rules(State(edge): Edge, caller: Who) -> Result<Json<ShareRules>> {
    Ok(Json(edge.control.share_rules(&caller).await?))
}

/// Change what your org lets its members share
///
/// Shares that the new rules do not allow end at once, or are shortened. Looser rules do not bring them back.
#[utoipa::path(
    patch, path = "/api/v1/share-rules",
    request_body = ShareRulesChange,
    responses((status = OK, description = "The rules.", body = ShareRules))
)]
async fn change_share_rules(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<ShareRulesChange>,
) -> Result<Json<ShareRules>> {
    Ok(Json(edge.control.change_share_rules(&caller.owner()?, input).await?))
}
