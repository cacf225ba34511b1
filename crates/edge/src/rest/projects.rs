//! Projects, and moving conversations between them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::conversations::Conversation;
use rowhouse_control::projects::{ConversationMove, NewProject, Project, ProjectChange, ProjectRemoval};
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_projects, add_project));
    routes.add(routes!(get_project, change_project, remove_project));
    routes.add(routes!(move_conversation));
}

page!(ProjectPage of Project);

/// List your projects, by name
#[utoipa::path(
    get, path = "/api/v1/projects",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = ProjectPage))
)]
async fn list_projects(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<ProjectPage>> {
    Ok(Json(edge.control.projects(&caller, &page).await?.into()))
}

/// Make a project
///
/// It neither wakes nor restarts a box. The first turn in it makes its folder.
#[utoipa::path(
    post, path = "/api/v1/projects",
    request_body = NewProject,
    responses((status = CREATED, description = "The project.", body = Project))
)]
async fn add_project(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewProject>,
) -> Result<(StatusCode, Json<Project>)> {
    let own = edge.control.own_box(&caller, input.agent.as_deref()).await?;
    Ok((StatusCode::CREATED, Json(edge.control.add_project(&own, input).await?)))
}

/// Get a project
#[utoipa::path(
    get, path = "/api/v1/projects/{project}",
    params(("project" = String, Path, description = "Its id or name.")),
    responses((status = OK, description = "The project.", body = Project))
)]
async fn get_project(State(edge): Edge, caller: Who, Path(project): Path) -> Result<Json<Project>> {
    let own = edge.control.own_project(&caller, &project).await?;
    Ok(Json(edge.control.project(&own).await?))
}

/// Change a project's name, folder or instructions
#[utoipa::path(
    patch, path = "/api/v1/projects/{project}",
    params(("project" = String, Path, description = "Its id or name.")),
    request_body = ProjectChange,
    responses((status = OK, description = "The project.", body = Project))
)]
async fn change_project(
    State(edge): Edge,
    caller: Who,
    Path(project): Path,
    Input(input): Input<ProjectChange>,
) -> Result<Json<Project>> {
    let own = edge.control.own_project(&caller, &project).await?;
    Ok(Json(edge.control.change_project(&own, input).await?))
}

/// Delete a project, with its instructions and memory
///
/// Its folder and its conversations stay.
#[utoipa::path(
    delete, path = "/api/v1/projects/{project}",
    params(("project" = String, Path, description = "Its id or name.")),
    responses((status = OK, description = "What was kept, and what was deleted.", body = ProjectRemoval))
)]
async fn remove_project(State(edge): Edge, caller: Who, Path(project): Path) -> Result<Json<ProjectRemoval>> {
    let own = edge.control.own_project(&caller, &project).await?;
    Ok(Json(edge.control.remove_project(&own).await?))
}

/// Move a conversation into a project, or out of one
///
/// Its next turn works in the new place. No file and no memory moves with it.
#[utoipa::path(
    put, path = "/api/v1/conversations/{conversation}/project",
    params(("conversation" = String, Path, description = "Its id.")),
    request_body = ConversationMove,
    responses((status = OK, description = "The conversation.", body = Conversation))
)]
async fn move_conversation(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
    Input(input): Input<ConversationMove>,
) -> Result<Json<Conversation>> {
    let own = edge.control.own_conversation(&caller, &conversation).await?;
    Ok(Json(edge.control.move_conversation(&own, input).await?))
}
