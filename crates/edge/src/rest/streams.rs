//! Following a conversation, by SSE or over a WebSocket.

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket};
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures::stream::BoxStream;
use futures::{SinkExt, Stream, StreamExt, stream};
use rowhouse_control::Error;
use rowhouse_control::conversations::{Frame, Frames};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{Path, Query, Who};
use crate::gate::text;
use crate::problem::Result;
use crate::site::Routes;
use crate::socket::{self, Upgrade};

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(stream_conversation));
    routes.add(routes!(open_conversation_socket));
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Start {
    /// The `seq` of the last event that the client has.
    #[serde(default)]
    pub(super) after: u64,
}

/// Follow a conversation by SSE
///
/// It sends the stored events, then the draft so far as deltas, then all that happens, and stays open.
/// Each `data` is one `Frame` and `event` is its type. A stored event's `id` is its `seq`.
#[utoipa::path(
    get, path = "/api/v1/conversations/{conversation}/stream",
    params(
        ("conversation" = String, Path, description = "Its id."),
        Start,
        ("Last-Event-ID" = Option<u64>, Header, nullable = false, description = "Takes the place of `after`.")
    ),
    responses((status = OK, description = "A stream of frames.", body = Frame, content_type = "text/event-stream"))
)]
async fn stream_conversation(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
    Query(start): Query<Start>,
    headers: HeaderMap,
) -> Result<Response> {
    let seen = edge.control.seen_conversation(&caller, &conversation).await?;
    let after = resumed_after(&headers)?;
    Ok(frames_by_sse(edge.control.follow(&seen, after.unwrap_or(start.after))?))
}

pub(super) fn frames_by_sse(frames: Frames) -> Response {
    sse(frames.map(|frame| match &*frame {
        Frame::Event(event) => {
            Event::default().id(event.seq.to_string()).event(event.body.kind()).json_data(event)
        }
        Frame::Delta(delta) => Event::default().event("delta").json_data(delta),
    }))
}

/// Follow a conversation over a WebSocket
///
/// Each text message is one `Frame`, as in the SSE stream. Sockets do not count against a browser's six
/// connections to a host.
#[utoipa::path(
    get, path = "/api/v1/conversations/{conversation}/socket",
    params(("conversation" = String, Path, description = "Its id."), Start),
    responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket."))
)]
async fn open_conversation_socket(
    State(edge): Edge,
    caller: Who,
    Path(conversation): Path,
    Query(start): Query<Start>,
    upgrade: Result<Upgrade>,
) -> Result<Response> {
    let seen = edge.control.seen_conversation(&caller, &conversation).await?;
    let (upgrade, frames) = (upgrade?, edge.control.follow(&seen, start.after)?);
    Ok(websocket(upgrade, frames.map(|frame| socket::json(&*frame))))
}

pub(super) fn resumed_after(headers: &HeaderMap) -> Result<Option<u64>> {
    let resumed = text(headers, "last-event-id").filter(|id| !id.is_empty()).map(str::parse).transpose();
    Ok(resumed.map_err(|_| Error::invalid("Last-Event-ID", "must be the `seq` of an event"))?)
}

pub(super) fn sse(
    events: impl Stream<Item = std::result::Result<Event, axum::Error>> + Send + 'static,
) -> Response {
    // Proxies hold the headers back until some of the body has come.
    let opening = stream::iter([Ok(Event::default().comment("open"))]);
    Sse::new(opening.chain(events)).keep_alive(KeepAlive::default()).into_response()
}

/// Sends `messages` until they end or the client leaves.
pub(super) fn websocket(
    upgrade: Upgrade,
    messages: impl Stream<Item = Message> + Send + 'static,
) -> Response {
    let messages = messages.boxed();
    upgrade.0.on_upgrade(async move |mut socket| {
        relay(messages, &mut socket).await;
        socket::close(socket, None).await;
    })
}

async fn relay(mut messages: BoxStream<'static, Message>, socket: &mut WebSocket) {
    let (mut sink, mut stream) = socket.split();
    let send = async {
        while let Some(Some(message)) = socket::pinging(&mut sink, messages.next()).await
            && sink.send(message).await.is_ok()
        {}
    };
    let listen = async {
        while stream.next().await.is_some_and(|it| !matches!(it, Ok(Message::Close(_)) | Err(_))) {}
    };
    tokio::select! {
        () = send => {}
        () = listen => {}
    }
}
