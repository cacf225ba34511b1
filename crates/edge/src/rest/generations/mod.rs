//! Numbered generations of an org's configuration, and that configuration as files.

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use rowhouse_control::PageRequest;
use rowhouse_control::generations::{
    APPLY_BYTES, ConfigExport, ConfigFiles, ConfigOutcome, FolderQuery, Generation, GenerationDiff,
    PartQuery, Rollback,
};
use utoipa_axum::routes;

use super::files::{FileBytes, attachment};
use super::page;
use crate::Edge;
use crate::extract::{self, Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_generations));
    routes.add(routes!(get_generation));
    routes.add(routes!(roll_back));
    routes.add(routes!(export_config, apply_config));
    routes.add(routes!(download_config_folder));
}

page!(GenerationPage of Generation);

/// List the generations of the configuration, newest first
///
/// An owner gets the whole org's, and an admin those that changed their team.
#[utoipa::path(
    get, path = "/api/v1/generations",
    params(PartQuery, PageRequest),
    responses((status = OK, description = "One page.", body = GenerationPage))
)]
async fn list_generations(
    State(edge): Edge,
    caller: Who,
    Query(part): Query<PartQuery>,
    Query(page): Query<PageRequest>,
) -> Result<Json<GenerationPage>> {
    Ok(Json(edge.control.generations(&caller.admin()?, &part, &page).await?.into()))
}

/// Show what a generation changed
#[utoipa::path(
    get, path = "/api/v1/generations/{generation}",
    params(("generation" = u64, Path, description = "Its number."), PartQuery),
    responses((status = OK, description = "It and its changes.", body = GenerationDiff))
)]
async fn get_generation(
    State(edge): Edge,
    caller: Who,
    Path(generation): Path,
    Query(part): Query<PartQuery>,
) -> Result<Json<GenerationDiff>> {
    Ok(Json(edge.control.generation(&caller.admin()?, &part, &generation).await?))
}

/// Go back to what a generation had, as a new generation
#[utoipa::path(
    post, path = "/api/v1/generations/{generation}/rollback",
    params(("generation" = u64, Path, description = "Its number.")),
    request_body = Rollback,
    responses((status = OK, description = "What was done, or would be.", body = ConfigOutcome))
)]
async fn roll_back(
    State(edge): Edge,
    caller: Who,
    Path(generation): Path,
    Input(input): Input<Rollback>,
) -> Result<Json<ConfigOutcome>> {
    Ok(Json(edge.control.roll_back(&caller.admin()?, &generation, input).await?))
}

/// Get the configuration as TOML files, and the folders that go beside them
#[utoipa::path(
    get, path = "/api/v1/config",
    params(PartQuery),
    responses((status = OK, description = "The files.", body = ConfigExport))
)]
async fn export_config(
    State(edge): Edge,
    caller: Who,
    Query(part): Query<PartQuery>,
) -> Result<Json<ConfigExport>> {
    Ok(Json(edge.control.export_config(&caller.admin()?, &part).await?))
}

/// Make the configuration what these files say: all of it, or nothing
#[utoipa::path(
    post, path = "/api/v1/config",
    request_body = ConfigFiles,
    responses((status = OK, description = "What was done, or would be.", body = ConfigOutcome))
)]
async fn apply_config(State(edge): Edge, caller: Who, request: Request) -> Result<Json<ConfigOutcome>> {
    // Only an admin gets to have so large a body held in memory.
    let admin = match caller.admin() {
        Ok(admin) => admin,
        Err(error) => {
            extract::drain(request.into_body().into_data_stream()).await;
            return Err(error.into());
        }
    };
    let Input(input) = Input::<ConfigFiles, APPLY_BYTES>::from_request(request, &()).await?;
    Ok(Json(edge.control.apply_config(&admin, input).await?))
}

/// Download one of the configuration's folders as a zip
#[utoipa::path(
    get, path = "/api/v1/config/folder",
    params(FolderQuery),
    responses((status = OK, description = "An attachment.", body = FileBytes, content_type = "application/zip"))
)]
async fn download_config_folder(
    State(edge): Edge,
    caller: Who,
    Query(folder): Query<FolderQuery>,
) -> Result<Response> {
    let zip = edge.control.config_folder(&caller.admin()?, &folder).await?;
    let headers =
        [(CONTENT_TYPE, "application/zip".to_owned()), (CONTENT_DISPOSITION, attachment("folder.zip"))];
    Ok((headers, zip).into_response())
}
