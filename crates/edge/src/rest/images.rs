//! The installation's images.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use futures::{StreamExt, TryStreamExt};
use rowhouse_control::images::{Image, ImageSupport, ImageUpload, NewImage};
use rowhouse_control::operations::Operation;
use rowhouse_control::{Error, PageRequest};
use utoipa_axum::routes;

use super::files::FileBytes;
use super::page;
use crate::Edge;
use crate::extract::{self, Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_images));
    routes.add(routes!(add_image));
    routes.add(routes!(upload_image));
    routes.add(routes!(remove_image));
    routes.add(routes!(get_image_support));
}

page!(ImagePage of Image);

/// List the images that an agent can run on (admin)
#[utoipa::path(
    get, path = "/api/v1/images",
    params(PageRequest),
    responses((status = OK, description = "One page, by name.", body = ImagePage))
)]
async fn list_images(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<ImagePage>> {
    Ok(Json(edge.control.images(&caller.admin()?, &page).await?.into()))
}

/// See what the backend does with images (admin)
#[utoipa::path(
    get, path = "/api/v1/image-support",
    responses((status = OK, description = "What it can do.", body = ImageSupport))
)]
async fn get_image_support(State(edge): Edge, caller: Who) -> Result<Json<ImageSupport>> {
    Ok(Json(edge.control.image_support(&caller.admin()?).await?))
}

/// Add an image from a registry (operator)
///
/// One of the same name is replaced once all of the new one is there, and for each box at its next start.
#[utoipa::path(
    post, path = "/api/v1/images",
    request_body = NewImage,
    responses((status = ACCEPTED, description = "The pull has begun.", body = Operation))
)]
async fn add_image(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewImage>,
) -> Result<(StatusCode, Json<Operation>)> {
    Ok((StatusCode::ACCEPTED, Json(edge.control.add_image(&caller.operator()?, input).await?)))
}

/// Add an image from an archive (operator)
///
/// The body is a tar archive, plain or compressed with gzip or zstd: what `docker save` writes, an OCI layout, or a
/// root file system. An image of the same name is replaced.
#[utoipa::path(
    put, path = "/api/v1/images/{image}",
    params(("image" = String, Path, description = "Its name."), ImageUpload),
    request_body(content = FileBytes, content_type = "application/octet-stream"),
    responses((status = ACCEPTED, description = "The operation says what became of it.", body = Operation))
)]
async fn upload_image(
    State(edge): Edge,
    caller: Who,
    Path(image): Path,
    Query(upload): Query<ImageUpload>,
    body: Body,
) -> Result<(StatusCode, Json<Operation>)> {
    let operator = caller.operator()?;
    let mut body = body.into_data_stream().map_err(|_| Error::UploadCut).fuse().boxed();
    let begun = edge.control.upload_image(&operator, &image, upload, &mut body).await;
    extract::drain(body).await;
    Ok((StatusCode::ACCEPTED, Json(begun?)))
}

/// Remove an image that no agent has (operator)
#[utoipa::path(
    delete, path = "/api/v1/images/{image}",
    params(("image" = String, Path, description = "Its name.")),
    responses((status = NO_CONTENT, description = "Its files go once no box runs on them."))
)]
async fn remove_image(State(edge): Edge, caller: Who, Path(image): Path) -> Result<StatusCode> {
    edge.control.remove_image(&caller.operator()?, &image).await?;
    Ok(StatusCode::NO_CONTENT)
}
