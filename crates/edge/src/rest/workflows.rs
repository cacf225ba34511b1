//! Workflows and their versions.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::workflows::{NewWorkflow, Workflow, WorkflowCheck, WorkflowVersion};
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_workflows, add_workflow));
    routes.add(routes!(check_workflow));
    routes.add(routes!(get_workflow, remove_workflow));
    routes.add(routes!(list_workflow_versions));
    routes.add(routes!(get_workflow_version));
    routes.add(routes!(activate_workflow_version));
}

page!(WorkflowPage of Workflow);
page!(WorkflowVersionPage of WorkflowVersion);

/// List your workflows, by name
#[utoipa::path(
    get, path = "/api/v1/workflows",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = WorkflowPage))
)]
async fn list_workflows(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<WorkflowPage>> {
    Ok(Json(edge.control.workflows(&caller, &page).await?.into()))
}

/// Activate a workflow
///
/// If you have one of that name, the text becomes its next version. By this you approve the rights that it names.
#[utoipa::path(
    post, path = "/api/v1/workflows",
    request_body = NewWorkflow,
    responses((status = CREATED, description = "The workflow.", body = Workflow))
)]
async fn add_workflow(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewWorkflow>,
) -> Result<(StatusCode, Json<Workflow>)> {
    Ok((StatusCode::CREATED, Json(edge.control.add_workflow(&caller, input).await?)))
}

/// See what a workflow would do and be allowed, without activating it
#[utoipa::path(
    post, path = "/api/v1/workflow-checks",
    request_body = NewWorkflow,
    responses((status = OK, description = "Its steps and rights.", body = WorkflowCheck))
)]
async fn check_workflow(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewWorkflow>,
) -> Result<Json<WorkflowCheck>> {
    Ok(Json(edge.control.preview_workflow(&caller, input).await?))
}

/// Get a workflow
#[utoipa::path(
    get, path = "/api/v1/workflows/{workflow}",
    params(("workflow" = String, Path, description = "Its id or name.")),
    responses((status = OK, description = "The workflow.", body = Workflow))
)]
async fn get_workflow(State(edge): Edge, caller: Who, Path(workflow): Path) -> Result<Json<Workflow>> {
    Ok(Json(edge.control.workflow(&edge.control.own_workflow(&caller, &workflow).await?).await?))
}

/// Delete a workflow
#[utoipa::path(
    delete, path = "/api/v1/workflows/{workflow}",
    params(("workflow" = String, Path, description = "Its id or name.")),
    responses((status = NO_CONTENT, description = "Its versions and runs are gone. What they delivered stays."))
)]
async fn remove_workflow(State(edge): Edge, caller: Who, Path(workflow): Path) -> Result<StatusCode> {
    edge.control.remove_workflow(&edge.control.own_workflow(&caller, &workflow).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a workflow's versions, the latest first
#[utoipa::path(
    get, path = "/api/v1/workflows/{workflow}/versions",
    params(("workflow" = String, Path, description = "Its id or name."), PageRequest),
    responses((status = OK, description = "One page.", body = WorkflowVersionPage))
)]
async fn list_workflow_versions(
    State(edge): Edge,
    caller: Who,
    Path(workflow): Path,
    Query(page): Query<PageRequest>,
) -> Result<Json<WorkflowVersionPage>> {
    let own = edge.control.own_workflow(&caller, &workflow).await?;
    Ok(Json(edge.control.workflow_versions(&own, &page).await?.into()))
}

/// Get one version of a workflow
#[utoipa::path(
    get, path = "/api/v1/workflows/{workflow}/versions/{version}",
    params(
        ("workflow" = String, Path, description = "Its id or name."),
        ("version" = u32, Path, description = "Its number.")
    ),
    responses((status = OK, description = "The version.", body = WorkflowVersion))
)]
async fn get_workflow_version(
    State(edge): Edge,
    caller: Who,
    Path((workflow, version)): Path<(String, String)>,
) -> Result<Json<WorkflowVersion>> {
    let own = edge.control.own_workflow(&caller, &workflow).await?;
    Ok(Json(edge.control.workflow_version(&own, &version).await?))
}

/// Go back or forward to another version
///
/// Its rights are checked anew. Runs keep the version that they were queued with.
#[utoipa::path(
    post, path = "/api/v1/workflows/{workflow}/versions/{version}/activate",
    params(
        ("workflow" = String, Path, description = "Its id or name."),
        ("version" = u32, Path, description = "Its number.")
    ),
    responses((status = OK, description = "The workflow.", body = Workflow))
)]
async fn activate_workflow_version(
    State(edge): Edge,
    caller: Who,
    Path((workflow, version)): Path<(String, String)>,
) -> Result<Json<Workflow>> {
    let own = edge.control.own_workflow(&caller, &workflow).await?;
    Ok(Json(edge.control.activate_workflow_version(&own, &version).await?))
}
