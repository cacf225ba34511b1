//! The service through which the org's agents search the web.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::web_search::{NewSearchService, WebSearchSettings};
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{Input, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(get_web_search, set_web_search, remove_web_search));
}

/// Show the org's search service
#[utoipa::path(
    get, path = "/api/v1/web-search",
    responses((status = OK, description = "Without its key.", body = WebSearchSettings))
)]
async fn get_web_search(State(edge): Edge, caller: Who) -> Result<Json<WebSearchSettings>> {
    Ok(Json(edge.control.web_search_settings(&caller).await?))
}

/// Set the org's search service (owners)
#[utoipa::path(
    put, path = "/api/v1/web-search", request_body = NewSearchService,
    responses((status = OK, description = "It holds from the next turn.", body = WebSearchSettings))
)]
async fn set_web_search(
    State(edge): Edge,
    caller: Who,
    Input(service): Input<NewSearchService>,
) -> Result<Json<WebSearchSettings>> {
    Ok(Json(edge.control.set_web_search(&caller.owner()?, service).await?))
}

/// Remove the org's search service and its key (owners)
#[utoipa::path(delete, path = "/api/v1/web-search", responses((status = NO_CONTENT, description = "Done.")))]
async fn remove_web_search(State(edge): Edge, caller: Who) -> Result<StatusCode> {
    edge.control.remove_web_search(&caller.owner()?).await?;
    Ok(StatusCode::NO_CONTENT)
}
