//! The files that are kept with conversations. An agent may have written any of them.

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{
    CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    X_DNS_PREFETCH_CONTROL, X_FRAME_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, TryStreamExt};
use rowhouse_control::PageRequest;
use rowhouse_control::attachments::{Attachment, AttachmentError, Preview};
use rowhouse_control::boxes::Upload;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::files::{self, FileBytes};
use super::page;
use crate::Edge;
use crate::extract::{self, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

/// A page has no origin, loads nothing, and runs no script: no policy keeps a script from WebRTC, and so from
/// carrying data out of a box that has no other way out. It holds in a tab of its own too.
const PAGE_POLICY: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; \
                           media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'";

/// A browser's PDF viewer has an origin of its own, and does not start in a sandbox.
const PDF_POLICY: &str =
    "default-src 'none'; object-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'self'";

page!(AttachmentPage of Attachment);

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_attachments, upload_attachment));
    routes.add(routes!(get_attachment, remove_attachment));
    routes.add(routes!(download_attachment));
    routes.add(routes!(preview_attachment));
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FileName {
    /// Only its last step is kept.
    name: String,
}

/// List the files in your conversations
#[utoipa::path(
    get, path = "/api/v1/attachments", params(PageRequest),
    responses((status = OK, description = "One page.", body = AttachmentPage))
)]
async fn list_attachments(
    State(edge): Edge,
    caller: Who,
    Query(page): Query<PageRequest>,
) -> Result<Json<AttachmentPage>> {
    Ok(Json(edge.control.attachments(&caller, &page).await?.into()))
}

/// Upload a file of up to 100 MiB, for a message to name
///
/// It wakes no box. If no message names it within a day, it is deleted.
#[utoipa::path(
    post, path = "/api/v1/attachments", params(FileName),
    request_body(content = FileBytes, content_type = "application/octet-stream"),
    responses((status = CREATED, description = "It is on disk.", body = Attachment))
)]
async fn upload_attachment(
    State(edge): Edge,
    caller: Who,
    Query(FileName { name }): Query<FileName>,
    body: Body,
) -> Result<(StatusCode, Json<Attachment>)> {
    let size = body.size_hint().exact().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
    let mut bytes = body.into_data_stream().map_err(|_| AttachmentError::Cut.into()).boxed();
    match edge.control.upload_attachment(&caller, &name, size, &mut bytes).await {
        Ok(attachment) => Ok((StatusCode::CREATED, Json(attachment))),
        Err(error) => {
            extract::drain(bytes).await;
            Err(error.into())
        }
    }
}

/// Describe a file of yours
#[utoipa::path(
    get, path = "/api/v1/attachments/{attachment}",
    params(("attachment" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The file.", body = Attachment))
)]
async fn get_attachment(State(edge): Edge, caller: Who, Path(id): Path) -> Result<Json<Attachment>> {
    Ok(Json(Attachment::from(&edge.control.own_attachment(&caller, &id).await?)))
}

/// Delete a file from all your conversations
#[utoipa::path(
    delete, path = "/api/v1/attachments/{attachment}",
    params(("attachment" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "Done. A copy in your box stays."))
)]
async fn remove_attachment(State(edge): Edge, caller: Who, Path(id): Path) -> Result<StatusCode> {
    edge.control.remove_attachment(&edge.control.own_attachment(&caller, &id).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Download a file of yours
#[utoipa::path(
    get, path = "/api/v1/attachments/{attachment}/content",
    params(("attachment" = String, Path, description = "Its id.")),
    responses((status = OK, description = "Its bytes.", body = FileBytes, content_type = "application/octet-stream"))
)]
async fn download_attachment(State(edge): Edge, caller: Who, Path(id): Path) -> Result<Response> {
    let own = edge.control.own_attachment(&caller, &id).await?;
    Ok(download(Attachment::from(&own), edge.control.download_attachment(&own).await?))
}

pub(super) fn download(Attachment { name, size, .. }: Attachment, bytes: Upload) -> Response {
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".to_owned()),
        (CONTENT_DISPOSITION, files::attachment(&name)),
        (CONTENT_LENGTH, size.to_string()),
    ];
    (headers, Body::from_stream(bytes)).into_response()
}

/// Show a picture, PDF, page or text of yours in a browser
///
/// A page runs no script and loads nothing.
#[utoipa::path(
    get, path = "/api/v1/attachments/{attachment}/preview",
    params(("attachment" = String, Path, description = "Its id.")),
    responses((status = OK, description = "For an `img` or an `iframe`.", body = FileBytes, content_type = "*/*"))
)]
async fn preview_attachment(State(edge): Edge, caller: Who, Path(id): Path) -> Result<Response> {
    let own = edge.control.own_attachment(&caller, &id).await?;
    Ok(show(edge.control.preview_attachment(&own).await?))
}

pub(super) fn show(Preview { content_type, is_pdf, bytes }: Preview) -> Response {
    let headers = [
        (CONTENT_TYPE, content_type.as_str()),
        (CONTENT_SECURITY_POLICY, if is_pdf { PDF_POLICY } else { PAGE_POLICY }),
        (X_FRAME_OPTIONS, "SAMEORIGIN"),
        (X_DNS_PREFETCH_CONTROL, "off"),
        (REFERRER_POLICY, "no-referrer"),
    ];
    (headers, Body::from_stream(bytes)).into_response()
}
