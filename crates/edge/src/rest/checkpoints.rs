//! Checkpoints of a box's files, and their timer.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::access::{Caller, SavableBox};
use rowhouse_control::checkpoints::{
    Checkpoint, CheckpointRestore, CheckpointStatus, CheckpointTimer, NewCheckpoint,
};
use rowhouse_control::operations::Operation;
use rowhouse_control::{Control, PageRequest};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_checkpoints, add_checkpoint));
    routes.add(routes!(get_checkpoint_status));
    routes.add(routes!(set_checkpoint_timer, remove_checkpoint_timer));
    routes.add(routes!(remove_checkpoint));
    routes.add(routes!(restore_checkpoint));
}

page!(CheckpointPage of Checkpoint);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Which {
    /// Your box with this agent. The oldest agent by default.
    #[param(nullable = false)]
    agent: Option<String>,
    /// Instead, the id of a box that you hold or share.
    #[param(nullable = false)]
    box_id: Option<String>,
}

impl Which {
    async fn proof(&self, control: &Control, caller: &Caller) -> Result<SavableBox> {
        Ok(control.savable_box(caller, self.agent.as_deref(), self.box_id.as_deref()).await?)
    }
}

/// List a box's checkpoints, the newest first
#[utoipa::path(
    get, path = "/api/v1/checkpoints",
    params(Which, PageRequest),
    responses((status = OK, description = "One page.", body = CheckpointPage))
)]
async fn list_checkpoints(
    State(edge): Edge,
    caller: Who,
    Query(which): Query<Which>,
    Query(page): Query<PageRequest>,
) -> Result<Json<CheckpointPage>> {
    let of = which.proof(&edge.control, &caller).await?;
    Ok(Json(edge.control.checkpoints(&of, &page).await?.into()))
}

/// Save a box's files as a checkpoint
///
/// The box is neither stopped nor woken. The operation's result is the checkpoint.
#[utoipa::path(
    post, path = "/api/v1/checkpoints",
    params(Which),
    request_body = NewCheckpoint,
    responses((status = ACCEPTED, description = "It has begun.", body = Operation))
)]
async fn add_checkpoint(
    State(edge): Edge,
    caller: Who,
    Query(which): Query<Which>,
    Input(input): Input<NewCheckpoint>,
) -> Result<(StatusCode, Json<Operation>)> {
    let of = which.proof(&edge.control, &caller).await?;
    Ok((StatusCode::ACCEPTED, Json(edge.control.begin_checkpoint(&of, input).await?)))
}

/// See what a box's checkpoints take, and their timer
#[utoipa::path(
    get, path = "/api/v1/checkpoints/status",
    params(Which),
    responses((status = OK, description = "The status.", body = CheckpointStatus))
)]
async fn get_checkpoint_status(
    State(edge): Edge,
    caller: Who,
    Query(which): Query<Which>,
) -> Result<Json<CheckpointStatus>> {
    let of = which.proof(&edge.control, &caller).await?;
    Ok(Json(edge.control.checkpoint_status(&of).await?))
}

/// Have checkpoints of a box made on a timer
///
/// A new timer is due at once. That of a shared box takes an admin.
#[utoipa::path(
    put, path = "/api/v1/checkpoints/timer",
    params(Which),
    request_body = CheckpointTimer,
    responses((status = NO_CONTENT, description = "It is set."))
)]
async fn set_checkpoint_timer(
    State(edge): Edge,
    caller: Who,
    Query(which): Query<Which>,
    Input(input): Input<CheckpointTimer>,
) -> Result<StatusCode> {
    let of = which.proof(&edge.control, &caller).await?.restorable()?;
    edge.control.set_checkpoint_timer(&of, Some(input)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Turn a box's timer off
#[utoipa::path(
    delete, path = "/api/v1/checkpoints/timer",
    params(Which),
    responses((status = NO_CONTENT, description = "It is off. Its checkpoints stay."))
)]
async fn remove_checkpoint_timer(
    State(edge): Edge,
    caller: Who,
    Query(which): Query<Which>,
) -> Result<StatusCode> {
    let of = which.proof(&edge.control, &caller).await?.restorable()?;
    edge.control.set_checkpoint_timer(&of, None).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete a checkpoint
#[utoipa::path(
    delete, path = "/api/v1/checkpoints/{checkpoint}",
    params(("checkpoint" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "It is gone. What only it had is erased soon after."))
)]
async fn remove_checkpoint(State(edge): Edge, caller: Who, Path(id): Path) -> Result<StatusCode> {
    edge.control.remove_checkpoint(&edge.control.own_checkpoint(&caller, &id).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Replace a box's files with those of a checkpoint
///
/// It stops the box and saves the present files first, and is all or nothing. That of a shared box takes an admin.
/// The operation's result has the `checkpoint`, the one in which the present was `saved` or null, and the `overlay`:
/// `absent`, `restored`, `emptied` or `left_out`.
#[utoipa::path(
    post, path = "/api/v1/checkpoints/{checkpoint}/restore",
    params(("checkpoint" = String, Path, description = "Its id.")),
    request_body = CheckpointRestore,
    responses((status = ACCEPTED, description = "It has begun.", body = Operation))
)]
async fn restore_checkpoint(
    State(edge): Edge,
    caller: Who,
    Path(id): Path,
    Input(input): Input<CheckpointRestore>,
) -> Result<(StatusCode, Json<Operation>)> {
    let own = edge.control.own_checkpoint(&caller, &id).await?;
    Ok((StatusCode::ACCEPTED, Json(edge.control.begin_restore(&own, input).await?)))
}
