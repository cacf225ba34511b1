//! The screen of a member's box: its state, a picture, and a WebSocket to watch it and take over.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_control::Control;
use rowhouse_control::access::OwnBox;
use rowhouse_control::boxes::{Progress, Tunnel};
use rowhouse_control::screens::{Screen, ScreenVisit, Sight};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::sync::mpsc;
use tokio::time::{interval, timeout};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::attach::parse;
use crate::Edge;
use crate::extract::{Path, Who};
use crate::gate::Patience;
use crate::problem::{Problem, Result};
use crate::site::Routes;
use crate::socket::{self, PING_INTERVAL, Upgrade};

/// A client that answers no ping for so long has gone, and must not leave the agent waiting.
const SILENCE: Duration = Duration::from_secs(30);

pub(super) fn routes(routes: &mut Routes) {
    routes.add(routes!(get_screen, start_screen, stop_screen));
    routes.add(routes!(get_screenshot));
    routes.add(routes!(watch_screen));
}

/// A text message from the client of a screen's socket.
#[derive(Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum ScreenInput {
    TakeOver,
    HandBack,
}

/// A text message from the server of a screen's socket.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum ScreenNews {
    Sight {
        sight: Sight,
    },
    /// The last.
    Error {
        problem: Problem,
    },
}

/// See whether your box's desktop runs
///
/// It does not wake the box.
#[utoipa::path(
    get, path = "/api/v1/agents/{agent}/screen",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = OK, description = "The screen.", body = Screen))
)]
async fn get_screen(State(edge): Edge, caller: Who, Path(agent): Path) -> Result<Json<Screen>> {
    let own = edge.control.own_box(&caller, Some(&agent)).await?;
    Ok(Json(edge.control.screen(&own).await?))
}

/// Start your box's desktop
///
/// It wakes the box. A desktop that runs is left as it is.
#[utoipa::path(
    put, path = "/api/v1/agents/{agent}/screen",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = OK, description = "It runs.", body = Screen))
)]
async fn start_screen(
    State(edge): Edge,
    caller: Who,
    Path(agent): Path,
    patience: Extension<Patience>,
) -> Result<Json<Screen>> {
    let own = edge.control.own_box(&caller, Some(&agent)).await?;
    Ok(Json(patience.wait_for(edge.control.start_screen(&own, Progress::default())).await??))
}

/// Stop your box's desktop, and close its windows
#[utoipa::path(
    delete, path = "/api/v1/agents/{agent}/screen",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = NO_CONTENT, description = "It does not run."))
)]
async fn stop_screen(State(edge): Edge, caller: Who, Path(agent): Path) -> Result<StatusCode> {
    edge.control.stop_screen(&edge.control.own_box(&caller, Some(&agent)).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Take a picture of your box's screen
///
/// The desktop must be running.
#[utoipa::path(
    get, path = "/api/v1/agents/{agent}/screen/picture",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = OK, description = "The screen as it is now.", content_type = "image/png"))
)]
async fn get_screenshot(State(edge): Edge, caller: Who, Path(agent): Path) -> Result<Response> {
    let own = edge.control.own_box(&caller, Some(&agent)).await?;
    Ok(([(CONTENT_TYPE, "image/png")], edge.control.screenshot(&own).await?).into_response())
}

/// Watch your box's screen and take it over, over a WebSocket
///
/// The desktop must be running. Binary messages carry RFB 3.8 both ways, with no password. As text, the client sends
/// `ScreenInput` and the server `ScreenNews`. Closing the socket hands back. Watching does not keep the box awake.
#[utoipa::path(
    get, path = "/api/v1/agents/{agent}/screen/socket",
    params(("agent" = String, Path, description = "Its name.")),
    responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket."))
)]
async fn watch_screen(
    State(edge): Edge,
    caller: Who,
    Path(agent): Path,
    upgrade: Result<Upgrade>,
) -> Result<Response> {
    let own = edge.control.own_box(&caller, Some(&agent)).await?;
    Ok(upgrade?.0.on_upgrade(async move |mut socket| {
        let end = tokio::select! {
            biased;
            why = own.caller().revoked() => Err(why.into()),
            end = converse(&edge.control, &own, &mut socket) => end,
        };
        socket::close(socket, end.err().map(|problem| socket::json(&ScreenNews::Error { problem }))).await;
    }))
}

/// `Ok` if there is nothing to tell the client.
async fn converse(control: &Arc<Control>, own: &OwnBox, socket: &mut WebSocket) -> Result<()> {
    let (visit, tunnel) = control.visit_screen(own).await?;
    let ((sink, stream), (from_box, to_box)) = (socket.split(), tokio::io::split(tunnel));
    let (wishes, queue) = mpsc::channel(1);
    // Apart, so that a picture which is slow to go out does not hold up a key.
    tokio::select! {
        end = show(visit, from_box, queue, sink) => end,
        end = listen(stream, to_box, wishes) => end,
    }
}

async fn listen(
    mut client: SplitStream<&mut WebSocket>,
    mut to_box: WriteHalf<Tunnel>,
    wishes: mpsc::Sender<ScreenInput>,
) -> Result<()> {
    while let Ok(Some(Ok(message))) = timeout(SILENCE, client.next()).await {
        match message {
            // If the tunnel has ended, `show` says why.
            Message::Binary(bytes) if timeout(SILENCE, to_box.write_all(&bytes)).await.is_err() => break,
            Message::Text(text) => _ = wishes.send(parse(&text)?).await,
            Message::Close(_) => break,
            Message::Binary(_) | Message::Ping(_) | Message::Pong(_) => {}
        }
    }
    Ok(())
}

async fn show(
    mut visit: ScreenVisit,
    mut from_box: ReadHalf<Tunnel>,
    mut wishes: mpsc::Receiver<ScreenInput>,
    mut client: SplitSink<&mut WebSocket, Message>,
) -> Result<()> {
    let (mut pings, mut chunk) = (interval(PING_INTERVAL), vec![0; CHUNK_BYTES]);
    loop {
        let message = tokio::select! {
            sight = visit.next() => socket::json(&ScreenNews::Sight { sight }),
            _ = pings.tick() => Message::Ping(Default::default()),
            read = from_box.read(&mut chunk) => match read {
                Ok(length @ 1..) => Message::binary(chunk[..length].to_vec()),
                _ => return visit.why_ended().await.map_or(Ok(()), |why| Err(why.into())),
            },
            Some(wish) = wishes.recv() => {
                match wish {
                    ScreenInput::TakeOver => visit.take_over().await?,
                    ScreenInput::HandBack => visit.hand_back(),
                }
                continue;
            }
        };
        if !matches!(timeout(SILENCE, client.send(message)).await, Ok(Ok(()))) {
            return Ok(());
        }
    }
}
