//! Model providers. An owner manages the org's, an admin the team's, and a member their own.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::providers::{
    FoundKey, NewProvider, PRESETS, Provider, ProviderChange, ProviderCheck, ProviderCheckRequest,
    ProviderPreset,
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_providers, add_provider));
    routes.add(routes!(change_provider, remove_provider));
    routes.add(routes!(check_provider));
    routes.add(routes!(list_found_keys));
    routes.add(routes!(list_provider_presets));
    routes.add(routes!(list_offered_models));
}

page!(ProviderPage of Provider);

#[derive(Serialize, ToSchema)]
struct ProviderPresets {
    #[schema(value_type = Vec<ProviderPreset>)]
    items: &'static [ProviderPreset],
}

#[derive(Serialize, ToSchema)]
struct FoundKeys {
    items: Vec<FoundKey>,
}

/// List providers
///
/// The caller's own, and for an admin also the org's and the team's.
#[utoipa::path(
    get, path = "/api/v1/providers",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = ProviderPage))
)]
async fn list_providers(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<ProviderPage>> {
    Ok(Json(edge.control.providers(&caller, &page).await?.into()))
}

/// Add a provider
///
/// The first model added becomes the org's default. Only the operator's providers may have a private address,
/// and never a member's own.
#[utoipa::path(
    post, path = "/api/v1/providers",
    request_body = NewProvider,
    responses((status = CREATED, description = "The provider.", body = Provider))
)]
async fn add_provider(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewProvider>,
) -> Result<(StatusCode, Json<Provider>)> {
    Ok((StatusCode::CREATED, Json(edge.control.add_provider(&caller, input).await?)))
}

/// Change a provider
///
/// With a new key or URL from anyone but the operator, it can reach only public addresses.
#[utoipa::path(
    patch, path = "/api/v1/providers/{provider}",
    params(("provider" = String, Path, description = "A name or an id.")),
    request_body = ProviderChange,
    responses((status = OK, description = "The provider.", body = Provider))
)]
async fn change_provider(
    State(edge): Edge,
    caller: Who,
    Path(provider): Path,
    Input(input): Input<ProviderChange>,
) -> Result<Json<Provider>> {
    let provider = edge.control.editable_provider(&caller, &provider).await?;
    Ok(Json(edge.control.change_provider(&provider, input).await?))
}

/// Remove a provider whose models no agent names
#[utoipa::path(
    delete, path = "/api/v1/providers/{provider}",
    params(("provider" = String, Path, description = "A name or an id.")),
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn remove_provider(State(edge): Edge, caller: Who, Path(provider): Path) -> Result<StatusCode> {
    let provider = edge.control.editable_provider(&caller, &provider).await?;
    edge.control.remove_provider(&provider).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Try a provider, storing nothing
#[utoipa::path(
    post, path = "/api/v1/provider-checks",
    request_body = ProviderCheckRequest,
    responses((status = OK, description = "It works.", body = ProviderCheck))
)]
async fn check_provider(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<ProviderCheckRequest>,
) -> Result<Json<ProviderCheck>> {
    Ok(Json(edge.control.check_provider(&caller, input).await?))
}

/// List the keys found in the server's environment (operator)
#[utoipa::path(
    get, path = "/api/v1/found-keys",
    responses((status = OK, description = "Their names, never their values.", body = FoundKeys))
)]
async fn list_found_keys(State(edge): Edge, caller: Who) -> Result<Json<FoundKeys>> {
    Ok(Json(FoundKeys { items: edge.control.found_keys(&caller.operator()?).await? }))
}

/// List the common providers' addresses
#[utoipa::path(
    get, path = "/api/v1/provider-presets",
    responses((status = OK, description = "All of them.", body = ProviderPresets))
)]
async fn list_provider_presets(_: Who) -> Json<ProviderPresets> {
    Json(ProviderPresets { items: PRESETS })
}

/// Ask a provider which models it has
#[utoipa::path(
    get, path = "/api/v1/providers/{provider}/offered-models",
    params(("provider" = String, Path, description = "A name or an id.")),
    responses((status = OK, description = "What it lists.", body = ProviderCheck))
)]
async fn list_offered_models(
    State(edge): Edge,
    caller: Who,
    Path(provider): Path,
) -> Result<Json<ProviderCheck>> {
    let provider = edge.control.editable_provider(&caller, &provider).await?;
    Ok(Json(edge.control.offered_models(&provider).await?))
}
