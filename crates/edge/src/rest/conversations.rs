//! Conversations, their messages and their stored events.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use rowhouse_control::PageRequest;
use rowhouse_control::conversations::{
    Conversation, ConversationChange, ConversationFilter, Event, EventOrder, MessageReceipt, NewConversation,
    TypedMessage,
};
use utoipa_axum::routes;

use super::page;
use crate::Edge;
use crate::extract::{Input, Path, Query, Who};
use crate::problem::Result;
use crate::site::Routes;

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(list_conversations, create_conversation));
    routes.add(routes!(get_conversation, change_conversation, remove_conversation));
    routes.add(routes!(send_message));
    routes.add(routes!(cancel_turn));
    routes.add(routes!(list_events));
}

page!(ConversationPage of Conversation);
page!(EventPage of Event);

/// List your conversations: the pinned ones, then by the latest activity
#[utoipa::path(
    get, path = "/api/v1/conversations",
    params(ConversationFilter, PageRequest),
    responses((status = OK, description = "One page.", body = ConversationPage))
)]
async fn list_conversations(
    State(edge): Edge,
    caller: Who,
    Query(filter): Query<ConversationFilter>,
    Query(page): Query<PageRequest>,
) -> Result<Json<ConversationPage>> {
    Ok(Json(edge.control.conversations(&caller, &filter, &page).await?.into()))
}

/// Start a conversation
#[utoipa::path(
    post, path = "/api/v1/conversations",
    request_body = NewConversation,
    responses((status = CREATED, description = "The conversation.", body = Conversation))
)]
async fn create_conversation(
    State(edge): Edge,
    caller: Who,
    Input(input): Input<NewConversation>,
) -> Result<(StatusCode, Json<Conversation>)> {
    let (control, agent) = (&edge.control, input.agent.as_deref());
    let created = match &input.project {
        Some(project) => {
            control.create_conversation_in(&control.own_project(&caller, project).await?, agent).await?
        }
        None => control.create_conversation(&control.own_box(&caller, agent).await?).await?,
    };
    Ok((StatusCode::CREATED, Json(Conversation::from(&created))))
}

/// Get a conversation
#[utoipa::path(
    get, path = "/api/v1/conversations/{conversation}",
    params(("conversation" = String, Path, description = "Its id.")),
    responses((status = OK, description = "The conversation.", body = Conversation))
)]
async fn get_conversation(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
) -> Result<Json<Conversation>> {
    let seen = edge.control.seen_conversation(&caller, &conversation).await?;
    Ok(Json(Conversation::from(&seen)))
}

/// Rename, pin or archive a conversation
#[utoipa::path(
    patch, path = "/api/v1/conversations/{conversation}",
    params(("conversation" = String, Path, description = "Its id.")),
    request_body = ConversationChange,
    responses((status = OK, description = "The conversation.", body = Conversation))
)]
async fn change_conversation(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
    Input(input): Input<ConversationChange>,
) -> Result<Json<Conversation>> {
    let own = edge.control.own_conversation(&caller, &conversation).await?;
    Ok(Json(edge.control.change_conversation(&own, input).await?))
}

/// Delete a conversation, ending its turn
#[utoipa::path(
    delete, path = "/api/v1/conversations/{conversation}",
    params(("conversation" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "Done."))
)]
async fn remove_conversation(State(edge): Edge, caller: Who, Path(conversation): Path) -> Result<StatusCode> {
    let own = edge.control.own_conversation(&caller, &conversation).await?;
    edge.control.remove_conversation(&own).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a message
///
/// It starts a turn, or steers the running one. The turn goes on whether or not anyone follows it.
#[utoipa::path(
    post, path = "/api/v1/conversations/{conversation}/messages",
    params(("conversation" = String, Path, description = "Its id.")),
    request_body = TypedMessage,
    responses((status = ACCEPTED, description = "It is on disk.", body = MessageReceipt))
)]
async fn send_message(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
    Input(input): Input<TypedMessage>,
) -> Result<(StatusCode, Json<MessageReceipt>)> {
    let own = edge.control.own_conversation(&caller, &conversation).await?;
    Ok((StatusCode::ACCEPTED, Json(edge.control.send_typed_message(&own, input).await?)))
}

/// Cancel the running turn
#[utoipa::path(
    post, path = "/api/v1/conversations/{conversation}/cancel",
    params(("conversation" = String, Path, description = "Its id.")),
    responses((status = NO_CONTENT, description = "No turn runs any more."))
)]
async fn cancel_turn(State(edge): Edge, caller: Who, Path(conversation): Path) -> Result<StatusCode> {
    let own = edge.control.own_conversation(&caller, &conversation).await?;
    edge.control.cancel_turn(&own).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read a conversation's log
///
/// It never wakes a box. Any `seq` is a cursor: the page starts beyond that event, in the order asked for.
#[utoipa::path(
    get, path = "/api/v1/conversations/{conversation}/events",
    params(("conversation" = String, Path, description = "Its id."), EventOrder, PageRequest),
    responses((status = OK, description = "One page.", body = EventPage))
)]
async fn list_events(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
    Query(order): Query<EventOrder>,
    Query(page): Query<PageRequest>,
) -> Result<Json<EventPage>> {
    let seen = edge.control.seen_conversation(&caller, &conversation).await?;
    Ok(Json(edge.control.events(&seen, &order, &page).await?.into()))
}
