//! Teams, and which roles may use their agents.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode};
use rowhouse_control::PageRequest;
use rowhouse_control::orgs::{AgentAccess, AgentAccessChange, Team, TeamName};
use url::form_urlencoded;
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::rest::page;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_teams, add_team));
    routes.add(routes!(rename_team, remove_team));
    routes.add(routes!(list_agent_access));
    routes.add(routes!(set_agent_access));
}

page!(TeamPage of Team);
page!(AgentAccessPage of AgentAccess);

/// A browser sets no header on a WebSocket, a link or a picture, so `in_team` in the query stands for
/// `X-Rowhouse-Team`. Like the header, it only chooses among the caller's own teams.
pub(crate) fn take_team_from_query(request: &mut Request) {
    let mut query = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    if let Some((_, team)) = query.find(|(name, _)| name == "in_team") {
        // Encoded, any text fits in a header, and a team's name is unchanged.
        let team: String = form_urlencoded::byte_serialize(team.as_bytes()).collect();
        let team = HeaderValue::try_from(team).unwrap_or(HeaderValue::from_static(""));
        request.headers_mut().entry("x-rowhouse-team").or_insert(team);
    }
}

/// List your teams, by name
///
/// An owner is in every team of the org.
#[utoipa::path(
    get, path = "/api/v1/teams",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = TeamPage))
)]
async fn list_teams(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<TeamPage>> {
    Ok(Json(edge.control.teams(&caller, &page).await?.into()))
}

/// Add a team, with the agent `assistant` (owner)
#[utoipa::path(
    post, path = "/api/v1/teams",
    request_body = TeamName,
    responses((status = CREATED, description = "The team.", body = Team))
)]
async fn add_team(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<TeamName>,
) -> Result<(StatusCode, Json<Team>)> {
    Ok((StatusCode::CREATED, Json(edge.control.add_team(&caller.owner()?, input).await?)))
}

/// Rename a team (owner)
#[utoipa::path(
    patch, path = "/api/v1/teams/{team}",
    params(("team" = String, Path, description = "A name or an id.")),
    request_body = TeamName,
    responses((status = OK, description = "The team.", body = Team))
)]
async fn rename_team(
    State(edge): Edge,
    caller: Who,
    Path(team): Path,
    Input(input): Input<TeamName>,
) -> Result<Json<Team>> {
    Ok(Json(edge.control.rename_team(&caller.owner()?, &team, input).await?))
}

/// Delete a team, with its data and the accounts that are in no other team (owner)
#[utoipa::path(
    delete, path = "/api/v1/teams/{team}",
    params(("team" = String, Path, description = "A name or an id.")),
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn remove_team(State(edge): Edge, caller: Who, Path(team): Path) -> Result<StatusCode> {
    edge.control.remove_team(&caller.owner()?, &team).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List which roles may use each of the team's agents (admin)
#[utoipa::path(
    get, path = "/api/v1/agent-access",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = AgentAccessPage))
)]
async fn list_agent_access(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<AgentAccessPage>> {
    Ok(Json(edge.control.agent_access(&caller.admin()?, &page).await?.into()))
}

/// Choose which roles may use an agent (admin)
///
/// The turns and boxes of those who lose it are stopped.
#[utoipa::path(
    put, path = "/api/v1/agent-access/{agent}",
    params(("agent" = String, Path, description = "Its name or id.")),
    request_body = AgentAccessChange,
    responses((status = OK, description = "What is now in force.", body = AgentAccess))
)]
async fn set_agent_access(
    State(edge): Edge,
    caller: Who,
    Path(agent): Path,
    Input(input): Input<AgentAccessChange>,
) -> Result<Json<AgentAccess>> {
    Ok(Json(edge.control.set_agent_access(&caller.admin()?, &agent, input).await?))
}
