//! A shared conversation: its events, and their files.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use futures::StreamExt;
use rowhouse_control::PageRequest;
use rowhouse_control::attachments::Attachment;
use rowhouse_control::conversations::{Event, Frame};
use utoipa_axum::routes;

use super::viewing;
use crate::Edge;
use crate::extract::{Path, Query};
use crate::problem::Result;
use crate::rest::files::FileBytes;
use crate::rest::streams::{self, Start};
use crate::rest::{attachments, page};
use crate::site::Routes;
use crate::socket::{self, Upgrade};

pub(super) fn routes(routes: &mut Routes) {
    routes.add_public(routes!(list_shared_events));
    routes.add_public(routes!(stream_shared_conversation));
    routes.add_public(routes!(open_shared_conversation_socket));
    routes.add_public(routes!(get_shared_file));
    routes.add_public(routes!(download_shared_file));
    routes.add_public(routes!(preview_shared_file));
}

page!(SharedEventPage of Event);

/// Read a shared conversation, oldest first
///
/// What the share leaves out still counts towards a page, so one that is not the last can be empty.
#[utoipa::path(
    get, path = "/api/v1/shared/{share}/events",
    params(("share" = String, Path, description = "Its id."), PageRequest),
    responses((status = OK, description = "One page.", body = SharedEventPage))
)]
async fn list_shared_events(
    State(edge): Edge,
    headers: HeaderMap,
    Path(share): Path,
    Query(page): Query<PageRequest>,
) -> Result<Json<SharedEventPage>> {
    let viewing = viewing(&edge, &headers, &share).await?;
    Ok(Json(edge.control.shared_events(&viewing, &page).await?.into()))
}

/// Follow a live share of a conversation by SSE
///
/// It is like a conversation's own stream, resumes by `Last-Event-ID`, and ends when the share does.
#[utoipa::path(
    get, path = "/api/v1/shared/{share}/stream",
    params(("share" = String, Path, description = "Its id."), Start),
    responses((status = OK, description = "A stream of frames.", body = Frame, content_type = "text/event-stream"))
)]
async fn stream_shared_conversation(
    State(edge): Edge,
    headers: HeaderMap,
    Path(share): Path,
    Query(start): Query<Start>,
) -> Result<Response> {
    let viewing = viewing(&edge, &headers, &share).await?;
    let after = streams::resumed_after(&headers)?.unwrap_or(start.after);
    Ok(streams::frames_by_sse(edge.control.follow_shared(&viewing, after)?))
}

/// Follow a live share of a conversation over a WebSocket
#[utoipa::path(
    get, path = "/api/v1/shared/{share}/socket",
    params(("share" = String, Path, description = "Its id."), Start),
    responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket, each of whose messages is a `Frame`."))
)]
async fn open_shared_conversation_socket(
    State(edge): Edge,
    headers: HeaderMap,
    Path(share): Path,
    Query(start): Query<Start>,
    upgrade: Result<Upgrade>,
) -> Result<Response> {
    let viewing = viewing(&edge, &headers, &share).await?;
    let (upgrade, frames) = (upgrade?, edge.control.follow_shared(&viewing, start.after)?);
    Ok(streams::websocket(upgrade, frames.map(|frame| socket::json(&*frame))))
}

/// Describe a file of a shared conversation
#[utoipa::path(
    get, path = "/api/v1/shared/{share}/files/{file}",
    params(
        ("share" = String, Path, description = "Its id."),
        ("file" = String, Path, description = "Its id in an event of the share.")
    ),
    responses((status = OK, description = "The file.", body = Attachment))
)]
async fn get_shared_file(
    State(edge): Edge,
    headers: HeaderMap,
    Path((share, file)): Path<(String, String)>,
) -> Result<Json<Attachment>> {
    let file = edge.control.shared_file(&viewing(&edge, &headers, &share).await?, &file).await?;
    Ok(Json(Attachment::from(&file)))
}

/// Download a file of a shared conversation
#[utoipa::path(
    get, path = "/api/v1/shared/{share}/files/{file}/content",
    params(
        ("share" = String, Path, description = "Its id."),
        ("file" = String, Path, description = "Its id in an event of the share.")
    ),
    responses((status = OK, description = "Its bytes.", body = FileBytes, content_type = "application/octet-stream"))
)]
async fn download_shared_file(
    State(edge): Edge,
    headers: HeaderMap,
    Path((share, file)): Path<(String, String)>,
) -> Result<Response> {
    let file = edge.control.shared_file(&viewing(&edge, &headers, &share).await?, &file).await?;
    Ok(attachments::download(Attachment::from(&file), edge.control.download_shared_file(&file).await?))
}

/// Show a picture, PDF, page or text of a shared conversation in a browser
///
/// A page runs no script and loads nothing.
#[utoipa::path(
    get, path = "/api/v1/shared/{share}/files/{file}/preview",
    params(
        ("share" = String, Path, description = "Its id."),
        ("file" = String, Path, description = "Its id in an event of the share.")
    ),
    responses((status = OK, description = "For an `img` or an `iframe`.", body = FileBytes, content_type = "*/*"))
)]
async fn preview_shared_file(
    State(edge): Edge,
    headers: HeaderMap,
    Path((share, file)): Path<(String, String)>,
) -> Result<Response> {
    let file = edge.control.shared_file(&viewing(&edge, &headers, &share).await?, &file).await?;
    Ok(attachments::show(edge.control.preview_shared_file(&file).await?))
}
