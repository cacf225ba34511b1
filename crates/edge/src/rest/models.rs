//! Models: their settings, the defaults, and the queues for them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::models::{
    DefaultModel, Model, ModelPrice, ModelQueue, ModelRules, ModelRulesChange, ModelSettings, NewModel,
    Retirement,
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
    routes.add(routes!(list_models));
    routes.add(routes!(add_model));
    routes.add(routes!(change_model));
    routes.add(routes!(set_model_price));
    routes.add(routes!(inspect_model));
    routes.add(routes!(retire_model));
    routes.add(routes!(set_default_model));
    routes.add(routes!(get_model_rules, change_model_rules));
    routes.add(routes!(list_model_queues));
}

page!(ModelPage of Model);

#[derive(Serialize, ToSchema)]
struct ModelQueues {
    items: Vec<ModelQueue>,
}

/// List models
///
/// The org's, the team's and the caller's own.
#[utoipa::path(
    get, path = "/api/v1/models",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = ModelPage))
)]
async fn list_models(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<ModelPage>> {
    Ok(Json(edge.control.models(&caller, &page).await?.into()))
}

/// Add a model to a provider
///
/// The provider is asked for the model's context window, and whether it takes tools and pictures.
#[utoipa::path(
    post, path = "/api/v1/providers/{provider}/models",
    params(("provider" = String, Path, description = "A name or an id.")),
    request_body = NewModel,
    responses((status = CREATED, description = "The model.", body = Model))
)]
async fn add_model(
    State(edge): Edge,
    caller: Who,
    Path(provider): Path,
    Input(input): Input<NewModel>,
) -> Result<(StatusCode, Json<Model>)> {
    let provider = edge.control.editable_provider(&caller, &provider).await?;
    Ok((StatusCode::CREATED, Json(edge.control.add_model(&provider, input).await?)))
}

/// Change a model's settings
#[utoipa::path(
    patch, path = "/api/v1/models/{model}",
    params(("model" = String, Path, description = "An id, or a name that only one provider has.")),
    request_body = ModelSettings,
    responses((status = OK, description = "The model.", body = Model))
)]
async fn change_model(
    State(edge): Edge,
    caller: Who,
    Path(model): Path,
    Input(input): Input<ModelSettings>,
) -> Result<Json<Model>> {
    let model = edge.control.editable_model(&caller, &model).await?;
    Ok(Json(edge.control.change_model(&model, input).await?))
}

/// Set a model's price
#[utoipa::path(
    put, path = "/api/v1/models/{model}/price",
    params(("model" = String, Path, description = "An id, or a name that only one provider has.")),
    request_body = ModelPrice,
    responses((status = OK, description = "The model.", body = Model))
)]
async fn set_model_price(
    State(edge): Edge,
    caller: Who,
    Path(model): Path,
    Input(input): Input<ModelPrice>,
) -> Result<Json<Model>> {
    let model = edge.control.editable_model(&caller, &model).await?;
    Ok(Json(edge.control.set_model_price(&model, input).await?))
}

/// Ask a model's server about it again
///
/// What the server tells replaces what is set. A local server may load the model to answer.
#[utoipa::path(
    post, path = "/api/v1/models/{model}/inspection",
    params(("model" = String, Path, description = "An id, or a name that only one provider has.")),
    responses((status = OK, description = "The model.", body = Model))
)]
async fn inspect_model(State(edge): Edge, caller: Who, Path(model): Path) -> Result<Json<Model>> {
    let model = edge.control.editable_model(&caller, &model).await?;
    Ok(Json(edge.control.inspect_model(&model).await?))
}

/// Retire a model
#[utoipa::path(
    post, path = "/api/v1/models/{model}/retirement",
    params(("model" = String, Path, description = "An id, or a name that only one provider has.")),
    request_body = Retirement,
    responses((status = NO_CONTENT, description = "It is gone."))
)]
async fn retire_model(
    State(edge): Edge,
    caller: Who,
    Path(model): Path,
    Input(input): Input<Retirement>,
) -> Result<StatusCode> {
    let model = edge.control.editable_model(&caller, &model).await?;
    edge.control.retire_model(&model, input).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Choose the default model of the org, the team or the caller
#[utoipa::path(
    put, path = "/api/v1/default-model",
    request_body = DefaultModel,
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn set_default_model(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<DefaultModel>,
) -> Result<StatusCode> {
    edge.control.set_default_model(&caller, input).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Show what the org leaves to teams and members
#[utoipa::path(
    get, path = "/api/v1/model-rules",
    responses((status = OK, description = "The rules.", body = ModelRules))
)]
async fn get_model_rules(State(edge): Edge, caller: Who) -> Result<Json<ModelRules>> {
    Ok(Json(edge.control.model_rules(&caller).await?))
}

/// Change what the org leaves to teams and members (owner)
#[utoipa::path(
    patch, path = "/api/v1/model-rules",
    request_body = ModelRulesChange,
    responses((status = OK, description = "The rules.", body = ModelRules))
)]
async fn change_model_rules(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<ModelRulesChange>,
) -> Result<Json<ModelRules>> {
    Ok(Json(edge.control.change_model_rules(&caller.owner()?, input).await?))
}

/// Show how many calls run at, and wait for, each provider that has a cap
#[utoipa::path(
    get, path = "/api/v1/model-queues",
    responses((status = OK, description = "All of them.", body = ModelQueues))
)]
async fn list_model_queues(State(edge): Edge, caller: Who) -> Result<Json<ModelQueues>> {
    Ok(Json(ModelQueues { items: edge.control.model_queues(&caller).await? }))
}
