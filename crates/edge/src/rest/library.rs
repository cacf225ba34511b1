//! Instructions, skills and shared files.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, TryStreamExt};
use rowhouse_control::instructions::{Instructions, NewInstructions};
use rowhouse_control::library::{Bundle, BundleContents, BundleFilter, BundleUpload};
use rowhouse_control::{Error, PageRequest};
use utoipa_axum::routes;

use super::files::{FileBytes, attachment};
use super::page;
use crate::Edge;
use crate::extract::{self, Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_instructions, set_instructions));
    routes.add(routes!(list_bundles, add_bundle));
    routes.add(routes!(get_bundle, remove_bundle));
    routes.add(routes!(download_bundle));
    routes.add(routes!(accept_draft));
}

page!(InstructionsPage of Instructions);
page!(BundlePage of Bundle);

/// List the instructions of each scope that applies to you, the widest first
#[utoipa::path(
    get, path = "/api/v1/instructions",
    params(PageRequest),
    responses((status = OK, description = "One page.", body = InstructionsPage))
)]
async fn list_instructions(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<InstructionsPage>> {
    Ok(Json(edge.control.instructions(&caller, &page).await?.into()))
}

/// Set a scope's instructions
///
/// An agent's are its persona.
#[utoipa::path(
    put, path = "/api/v1/instructions",
    request_body = NewInstructions,
    responses((status = OK, description = "The instructions.", body = Instructions))
)]
async fn set_instructions(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewInstructions>,
) -> Result<Json<Instructions>> {
    Ok(Json(edge.control.set_instructions(&caller, input).await?))
}

/// List the skills and shared folders that apply to you, and your drafts, by name
#[utoipa::path(
    get, path = "/api/v1/library",
    params(BundleFilter, PageRequest),
    responses((status = OK, description = "One page.", body = BundlePage))
)]
async fn list_bundles(
    State(edge): Edge,
    caller: Who,
    Query(filter): Query<BundleFilter>,
    Query(page): Query<PageRequest>,
) -> Result<Json<BundlePage>> {
    Ok(Json(edge.control.bundles(&caller, filter, &page).await?.into()))
}

/// Add a skill or a shared folder, in place of the scope's one of that name
///
/// The body is a zip, a `SKILL.md`, or one file to share.
#[utoipa::path(
    post, path = "/api/v1/library",
    params(BundleUpload),
    request_body(content = FileBytes, content_type = "application/octet-stream"),
    responses((status = CREATED, description = "What was added.", body = Bundle))
)]
async fn add_bundle(
    State(edge): Edge,
    caller: Who,
    Query(upload): Query<BundleUpload>,
    body: Body,
) -> Result<(StatusCode, Json<Bundle>)> {
    let mut bytes = body.into_data_stream().map_err(|_| Error::UploadCut).fuse().boxed();
    let added = edge.control.add_bundle(&caller, upload, &mut bytes).await;
    extract::drain(bytes).await;
    Ok((StatusCode::CREATED, Json(added?)))
}

/// Show a skill or a shared folder, with its files
#[utoipa::path(
    get, path = "/api/v1/library/{bundle}",
    params(("bundle" = String, Path, description = "Its id.")),
    responses((status = OK, description = "It and its files.", body = BundleContents))
)]
async fn get_bundle(State(edge): Edge, caller: Who, Path(bundle): Path) -> Result<Json<BundleContents>> {
    Ok(Json(edge.control.bundle(&caller, &bundle).await?))
}

/// Remove a skill or a shared folder, or discard a draft
#[utoipa::path(
    delete, path = "/api/v1/library/{bundle}",
    params(("bundle" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn remove_bundle(State(edge): Edge, caller: Who, Path(bundle): Path) -> Result<StatusCode> {
    edge.control.remove_bundle(&caller, &bundle).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Download a skill or a shared folder as a zip
#[utoipa::path(
    get, path = "/api/v1/library/{bundle}/zip",
    params(("bundle" = String, Path, description = "Its id.")),
    responses((status = OK, description = "An attachment.", body = FileBytes, content_type = "application/zip"))
)]
async fn download_bundle(State(edge): Edge, caller: Who, Path(bundle): Path) -> Result<Response> {
    let (name, zip) = edge.control.bundle_zip(&caller, &bundle).await?;
    let disposition = attachment(&format!("{name}.zip"));
    Ok(([(CONTENT_TYPE, "application/zip".to_owned()), (CONTENT_DISPOSITION, disposition)], zip)
        .into_response())
}

/// Accept a skill that an agent has drafted for you
#[utoipa::path(
    post, path = "/api/v1/library/{bundle}/accept",
    params(("bundle" = String, Path, description = "The draft's id.")),
    responses((status = OK, description = "The skill.", body = Bundle))
)]
async fn accept_draft(State(edge): Edge, caller: Who, Path(bundle): Path) -> Result<Json<Bundle>> {
    Ok(Json(edge.control.accept_draft(&caller, &bundle).await?))
}
