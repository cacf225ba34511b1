//! A team's agents.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::agents::{Agent, AgentSettings};
use rowhouse_control::harnesses::{self, Harness};
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_agents, add_agent));
    routes.add(routes!(get_agent, change_agent, remove_agent));
    routes.add(routes!(list_harnesses));
}

page!(AgentPage of Agent);
page!(HarnessPage of Harness);

/// List the team's agents, the default one first
#[utoipa::path(
    get, path = "/api/v1/agents",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = AgentPage))
)]
async fn list_agents(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<AgentPage>> {
    Ok(Json(edge.control.agents(&caller, &page).await?.into()))
}

/// Add an agent (admin)
#[utoipa::path(
    post, path = "/api/v1/agents",
    request_body = AgentSettings,
    responses((status = CREATED, description = "The agent.", body = Agent))
)]
async fn add_agent(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<AgentSettings>,
) -> Result<(StatusCode, Json<Agent>)> {
    Ok((StatusCode::CREATED, Json(edge.control.add_agent(&caller.admin()?, input).await?)))
}

/// Get an agent
#[utoipa::path(
    get, path = "/api/v1/agents/{agent}",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = OK, description = "The agent.", body = Agent))
)]
async fn get_agent(State(edge): Edge, caller: Who, Path(agent): Path) -> Result<Json<Agent>> {
    Ok(Json(edge.control.agent(&caller, &agent).await?))
}

/// Change an agent (admin)
#[utoipa::path(
    patch, path = "/api/v1/agents/{agent}",
    params(("agent" = String, Path, description = "Its name.")),
    request_body = AgentSettings,
    responses((status = OK, description = "The agent.", body = Agent))
)]
async fn change_agent(
    State(edge): Edge,
    caller: Who,
    Path(agent): Path,
    Input(input): Input<AgentSettings>,
) -> Result<Json<Agent>> {
    Ok(Json(edge.control.change_agent(&caller.admin()?, &agent, input).await?))
}

/// Remove an agent, with everyone's boxes and conversations with it (admin)
#[utoipa::path(
    delete, path = "/api/v1/agents/{agent}",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn remove_agent(State(edge): Edge, caller: Who, Path(agent): Path) -> Result<StatusCode> {
    edge.control.remove_agent(&caller.admin()?, &agent).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the harnesses that an agent can run
#[utoipa::path(
    get, path = "/api/v1/harnesses",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = HarnessPage))
)]
async fn list_harnesses(_caller: Who, Query(page): Query<PageRequest>) -> Json<HarnessPage> {
    Json(harnesses::list(&page).into())
}
