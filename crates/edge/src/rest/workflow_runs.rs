//! The runs of workflows: starting, following, answering, cancelling and retrying them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum::response::sse::Event;
use futures::StreamExt;
use rowhouse_control::PageRequest;
use rowhouse_control::workflows::{WorkflowDecision, WorkflowRun, WorkflowRunDetail, WorkflowStart};
use utoipa_axum::routes;

use super::{page, streams};
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;
use crate::socket::{self, Upgrade};

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_workflow_runs, start_workflow));
    routes.add(routes!(get_workflow_run));
    routes.add(routes!(stream_workflow_run));
    routes.add(routes!(open_workflow_run_socket));
    routes.add(routes!(get_step_output));
    routes.add(routes!(decide_workflow_run));
    routes.add(routes!(cancel_workflow_run));
    routes.add(routes!(retry_workflow_run));
}

page!(WorkflowRunPage of WorkflowRun);

/// List a workflow's runs, the latest first
#[utoipa::path(
    get, path = "/api/v1/workflows/{workflow}/runs",
    params(("workflow" = String, Path, description = "Its id or name."), PageRequest),
    responses((status = OK, description = "One page.", body = WorkflowRunPage))
)]
async fn list_workflow_runs(
    State(edge): Edge,
    caller: Who,
    Path(workflow): Path,
    Query(page): Query<PageRequest>,
) -> Result<Json<WorkflowRunPage>> {
    let own = edge.control.own_workflow(&caller, &workflow).await?;
    Ok(Json(edge.control.workflow_runs(&own, &page).await?.into()))
}

/// Start a run
#[utoipa::path(
    post, path = "/api/v1/workflows/{workflow}/runs",
    params(("workflow" = String, Path, description = "Its id or name.")),
    request_body = WorkflowStart,
    responses((status = ACCEPTED, description = "The run, which is queued.", body = WorkflowRunDetail))
)]
async fn start_workflow(
    State(edge): Edge,
    caller: Who,
    Path(workflow): Path,
    Input(input): Input<WorkflowStart>,
) -> Result<(StatusCode, Json<WorkflowRunDetail>)> {
    let own = edge.control.own_workflow(&caller, &workflow).await?;
    Ok((StatusCode::ACCEPTED, Json(edge.control.start_workflow(&own, input).await?)))
}

/// Get a run, step by step
#[utoipa::path(
    get, path = "/api/v1/workflow-runs/{run}",
    params(("run" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The run.", body = WorkflowRunDetail))
)]
async fn get_workflow_run(
    State(edge): Edge,
    caller: Who,
    Path(run): Path,
) -> Result<Json<WorkflowRunDetail>> {
    Ok(Json(edge.control.workflow_run(&edge.control.own_workflow_run(&caller, &run).await?).await?))
}

/// Follow a run by SSE
///
/// Each `run` event is the whole run, at once and after each change. The stream ends once the run has.
#[utoipa::path(
    get, path = "/api/v1/workflow-runs/{run}/stream",
    params(("run" = String, Path, description = "Its id.")),
    responses((status = OK, description = "A stream.", body = WorkflowRunDetail, content_type = "text/event-stream"))
)]
async fn stream_workflow_run(State(edge): Edge, caller: Who, Path(run): Path) -> Result<Response> {
    let runs = edge.control.follow_workflow_run(edge.control.own_workflow_run(&caller, &run).await?)?;
    Ok(streams::sse(runs.map(|run| Event::default().event("run").json_data(run))))
}

/// Follow a run over a WebSocket
///
/// Each text message is one `WorkflowRunDetail`, as in the SSE stream.
#[utoipa::path(
    get, path = "/api/v1/workflow-runs/{run}/socket",
    params(("run" = String, Path, description = "Its id.")),
    responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket."))
)]
async fn open_workflow_run_socket(
    State(edge): Edge,
    caller: Who,
    Path(run): Path,
    upgrade: Result<Upgrade>,
) -> Result<Response> {
    let own = edge.control.own_workflow_run(&caller, &run).await?;
    let (upgrade, runs) = (upgrade?, edge.control.follow_workflow_run(own)?);
    Ok(streams::websocket(upgrade, runs.map(|run| socket::json(&run))))
}

/// Get the whole output of a step
#[utoipa::path(
    get, path = "/api/v1/workflow-runs/{run}/steps/{step}/output",
    params(("run" = String, Path, description = "Its id."), ("step" = String, Path, description = "Its name.")),
    responses((status = OK, description = "The output.", body = String, content_type = "text/plain"))
)]
async fn get_step_output(
    State(edge): Edge,
    caller: Who,
    Path((run, step)): Path<(String, String)>,
) -> Result<String> {
    Ok(edge.control.step_output(&edge.control.own_workflow_run(&caller, &run).await?, &step).await?)
}

/// Answer the question that a run waits for
#[utoipa::path(
    post, path = "/api/v1/workflow-runs/{run}/decision",
    params(("run" = String, Path, description = "Its id.")),
    request_body = WorkflowDecision,
    responses((status = OK, description = "The run.", body = WorkflowRunDetail))
)]
async fn decide_workflow_run(
    State(edge): Edge,
    caller: Who,
    Path(run): Path,
    Input(input): Input<WorkflowDecision>,
) -> Result<Json<WorkflowRunDetail>> {
    let own = edge.control.own_workflow_run(&caller, &run).await?;
    Ok(Json(edge.control.decide_workflow_run(&own, input).await?))
}

/// Cancel a run
#[utoipa::path(
    post, path = "/api/v1/workflow-runs/{run}/cancel",
    params(("run" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The run, which has ended.", body = WorkflowRunDetail))
)]
async fn cancel_workflow_run(
    State(edge): Edge,
    caller: Who,
    Path(run): Path,
) -> Result<Json<WorkflowRunDetail>> {
    Ok(Json(edge.control.cancel_workflow_run(&edge.control.own_workflow_run(&caller, &run).await?).await?))
}

/// Retry a run from the step at which it ended
///
/// The results of the steps before it stand. It gets a new box, without the files that those left.
#[utoipa::path(
    post, path = "/api/v1/workflow-runs/{run}/retry",
    params(("run" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The run, which is queued again.", body = WorkflowRunDetail))
)]
async fn retry_workflow_run(
    State(edge): Edge,
    caller: Who,
    Path(run): Path,
) -> Result<Json<WorkflowRunDetail>> {
    Ok(Json(edge.control.retry_workflow_run(&edge.control.own_workflow_run(&caller, &run).await?).await?))
}
