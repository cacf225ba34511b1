//! Running commands in boxes, stopping them, and what they have used.

use axum::Extension;
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::boxes::{ExecRequest, ExecResult, Hibernation};
use rowhouse_control::usage::UsageDay;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::gate::Patience;
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(exec));
    routes.add(routes!(hibernate_own_box));
    routes.add(routes!(stop_own_box));
    routes.add(routes!(stop_box));
    routes.add(routes!(get_usage));
}

#[derive(Serialize, ToSchema)]
struct Usage {
    items: Vec<UsageDay>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Whose {
    /// The whole team's, and not only your own. For admins.
    #[serde(default)]
    pub(super) all: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Period {
    /// How many days back, with today. 30 by default.
    #[param(minimum = 1, maximum = 366, nullable = false)]
    days: Option<u32>,
}

/// Run a command in your box
///
/// It wakes the box. Closing the connection ends the command.
#[utoipa::path(
    post, path = "/api/v1/agents/{agent}/exec",
    params(("agent" = String, Path, description = "Its name.")),
    request_body = ExecRequest,
    responses((status = OK, description = "The command has ended.", body = ExecResult))
)]
async fn exec(
    State(edge): Edge,
    caller: Who,
    Path(agent): Path,
    patience: Extension<Patience>,
    Input(input): Input<ExecRequest>,
) -> Result<Json<ExecResult>> {
    let own = edge.control.own_box(&caller, Some(&agent)).await?;
    Ok(Json(patience.wait_for(edge.control.exec(&own, input)).await??))
}

/// Have your box hibernate
///
/// Its processes are frozen and kept, and its next use wakes it. Where a box cannot be frozen, it stops instead.
/// One that is in use is refused.
#[utoipa::path(
    post, path = "/api/v1/agents/{agent}/hibernate",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = OK, description = "It hibernates, or is stopped.", body = Hibernation))
)]
async fn hibernate_own_box(
    State(edge): Edge,
    caller: Who,
    Path(agent): Path,
    patience: Extension<Patience>,
) -> Result<Json<Hibernation>> {
    let own = edge.control.own_stoppable_box(&caller, &agent).await?;
    Ok(Json(patience.wait_for(edge.control.hibernate_box(&own)).await??))
}

/// Stop your box
#[utoipa::path(
    post, path = "/api/v1/agents/{agent}/stop",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = NO_CONTENT, description = "It has stopped."))
)]
async fn stop_own_box(State(edge): Edge, caller: Who, Path(agent): Path) -> Result<StatusCode> {
    edge.control.stop_box(&edge.control.own_stoppable_box(&caller, &agent).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Stop a box (its holder, or an admin)
#[utoipa::path(
    post, path = "/api/v1/boxes/{box}/stop",
    params(("box" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "It has stopped."))
)]
async fn stop_box(State(edge): Edge, caller: Who, Path(id): Path) -> Result<StatusCode> {
    edge.control.stop_box_by_id(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// See how much models were used
#[utoipa::path(
    get, path = "/api/v1/usage",
    params(Whose, Period),
    responses((status = OK, description = "By day, member and model.", body = Usage))
)]
async fn get_usage(
    State(edge): Edge,
    caller: Who,
    Query(whose): Query<Whose>,
    Query(period): Query<Period>,
) -> Result<Json<Usage>> {
    Ok(Json(Usage { items: edge.control.usage(&caller.audience(whose.all)?, period.days).await? }))
}
