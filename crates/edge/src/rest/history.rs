//! Searching, branching and exporting conversations.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use rowhouse_control::conversations::{
    Conversation, ConversationMatch, ConversationSearch, NewBranch, Transcript, TranscriptFormat,
};
use rowhouse_control::{Error, PageRequest};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::files::attachment;
use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(search_conversations));
    routes.add(routes!(branch_conversation));
    routes.add(routes!(export_conversation));
}

page!(ConversationMatchPage of ConversationMatch);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Export {
    #[serde(default)]
    #[param(inline)]
    format: TranscriptFormat,
}

/// Search your conversations, the best match first
///
/// It looks in your messages, your agents' replies and titles, and in archived conversations too.
#[utoipa::path(
    get, path = "/api/v1/conversations/search",
    params(ConversationSearch, PageRequest),
    responses((status = OK, description = "One page.", body = ConversationMatchPage))
)]
async fn search_conversations(
    State(edge): Edge,
    caller: Who,
    Query(search): Query<ConversationSearch>,
    Query(page): Query<PageRequest>,
) -> Result<Json<ConversationMatchPage>> {
    Ok(Json(edge.control.search_conversations(&caller, &search, &page).await?.into()))
}

/// Edit or retry a message, in a branch
///
/// The branch is a new conversation with a copy of all before that message. The original stays as it is.
#[utoipa::path(
    post, path = "/api/v1/conversations/{conversation}/branches",
    params(("conversation" = String, Path, description = "Its id.")),
    request_body = NewBranch,
    responses((status = CREATED, description = "The branch, in which a turn has started.", body = Conversation))
)]
async fn branch_conversation(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
    Input(input): Input<NewBranch>,
) -> Result<(StatusCode, Json<Conversation>)> {
    let own = edge.control.own_conversation(&caller, &conversation).await?;
    Ok((StatusCode::CREATED, Json(edge.control.branch(&own, input).await?)))
}

/// Export a conversation
///
/// As JSON, it is an object with the `conversation` and all of its `events`.
#[utoipa::path(
    get, path = "/api/v1/conversations/{conversation}/export",
    params(("conversation" = String, Path, description = "Its id."), Export),
    responses((
        status = OK,
        description = "A file.",
        content((String = "text/markdown"), (Object = "application/json"))
    ))
)]
async fn export_conversation(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
    Query(Export { format }): Query<Export>,
) -> Result<Response> {
    let own = edge.control.own_conversation(&caller, &conversation).await?;
    let Transcript { file_name, bytes } = edge.control.export_conversation(&own, format)?;
    let media_type = match format {
        TranscriptFormat::Markdown => "text/markdown; charset=utf-8",
        TranscriptFormat::Json => "application/json",
    };
    let headers = [(CONTENT_TYPE, media_type.to_owned()), (CONTENT_DISPOSITION, attachment(&file_name))];
    Ok((headers, Body::from_stream(bytes.inspect_err(Error::log))).into_response())
}
