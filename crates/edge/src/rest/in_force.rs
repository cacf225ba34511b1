//! Which scope each setting's value comes from.

use axum::Json;
use axum::extract::State;
use rowhouse_control::PageRequest;
use rowhouse_control::in_force::SettingInForce;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_settings_in_force));
}

page!(SettingInForcePage of SettingInForce);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WithAgent {
    /// By default, the default agent.
    agent: Option<String>,
}

/// List the model, internet settings and policies that hold for you with an agent, and the scope of each
#[utoipa::path(
    get, path = "/api/v1/settings-in-force",
    params(WithAgent, PageRequest),
    responses((status = OK, description = "One page.", body = SettingInForcePage))
)]
async fn list_settings_in_force(
    State(edge): Edge,
    caller: Who,
    Query(WithAgent { agent }): Query<WithAgent>,
    Query(page): Query<PageRequest>,
) -> Result<Json<SettingInForcePage>> {
    Ok(Json(edge.control.settings_in_force(&caller, agent.as_deref(), &page).await?.into()))
}
