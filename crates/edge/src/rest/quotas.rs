//! Quotas and retention.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::quotas::{NewQuota, Quota, QuotaKey};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_quotas, set_quota, remove_quota));
    routes.add(routes!(get_quotas_in_force));
}

page!(QuotaPage of Quota);

#[derive(Serialize, ToSchema)]
struct QuotasInForce {
    items: Vec<Quota>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// Another member of the team. For admins.
    #[param(nullable = false)]
    member: Option<String>,
}

/// See your quotas, and the scope that each comes from
#[utoipa::path(
    get, path = "/api/v1/quotas/in-force",
    params(Whose),
    responses((status = OK, description = "One of each name.", body = QuotasInForce))
)]
async fn get_quotas_in_force(
    State(edge): Edge,
    caller: Who,
    Query(whose): Query<Whose>,
) -> Result<Json<QuotasInForce>> {
    Ok(Json(QuotasInForce { items: edge.control.quotas_in_force(&caller, whose.member.as_deref()).await? }))
}

/// List the quotas that are set (admins)
#[utoipa::path(
    get, path = "/api/v1/quotas",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = QuotaPage))
)]
async fn list_quotas(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<QuotaPage>> {
    Ok(Json(edge.control.quota_settings(&caller.admin()?, &page).await?.into()))
}

/// Set a quota (owners)
///
/// What is older than a new `conversation_days` or `audit_days` is deleted at once.
#[utoipa::path(
    put, path = "/api/v1/quotas",
    request_body = NewQuota,
    responses((status = OK, description = "It is set.", body = Quota))
)]
async fn set_quota(State(edge): Edge, caller: Who, Input(input): Input<NewQuota>) -> Result<Json<Quota>> {
    Ok(Json(edge.control.set_quota(&caller.owner()?, input).await?))
}

/// Leave a quota to the wider scopes (owners)
#[utoipa::path(
    delete, path = "/api/v1/quotas",
    params(QuotaKey),
    responses((status = NO_CONTENT, description = "It is removed."))
)]
async fn remove_quota(State(edge): Edge, caller: Who, Query(key): Query<QuotaKey>) -> Result<StatusCode> {
    edge.control.remove_quota(&caller.owner()?, key).await?;
    Ok(StatusCode::NO_CONTENT)
}
