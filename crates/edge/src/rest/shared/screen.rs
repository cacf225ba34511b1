//! A shared screen, over a WebSocket.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket};
use axum::http::HeaderMap;
use axum::response::Response;
use futures::channel::mpsc;
use futures::{SinkExt, StreamExt};
use rowhouse_control::Control;
use rowhouse_control::access::Viewing;
use utoipa_axum::routes;

use super::viewing;
use crate::Edge;
use crate::extract::Path;
use crate::problem::Result;
use crate::rest::AttachEnd;
use crate::site::Routes;
use crate::socket::{self, Upgrade};

pub(super) fn routes(routes: &mut Routes) {
    routes.add_public(routes!(watch_shared_screen));
}

/// Watch a shared screen, over a WebSocket
///
/// Binary messages are RFB 3.8 with no security, in pixels of 32 bits with red lowest. Keys, the pointer, a resize and
/// the clipboard are dropped. It never starts a box. The last message is an `AttachEnd` as text, with the reason.
#[utoipa::path(
    get, path = "/api/v1/shared/{share}/screen",
    params(("share" = String, Path, description = "Its id.")),
    responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket."))
)]
async fn watch_shared_screen(
    State(edge): Edge,
    headers: HeaderMap,
    Path(share): Path,
    upgrade: Result<Upgrade>,
) -> Result<Response> {
    let viewing = viewing(&edge, &headers, &share).await?;
    Ok(upgrade?.0.on_upgrade(async move |mut socket| {
        let problem = relay(&edge.control, &viewing, &mut socket).await.err();
        socket::close(socket, problem.map(|problem| socket::json(&AttachEnd::Error { problem }))).await;
    }))
}

/// It succeeds if the viewer leaves.
async fn relay(control: &Arc<Control>, viewing: &Viewing, socket: &mut WebSocket) -> Result<()> {
    let (mut to_filter, said) = mpsc::channel(0);
    let mut pieces = control.view_shared_screen(viewing, said.boxed()).await?;
    let (mut sink, mut stream) = socket.split();
    let show = async {
        while let Some(Some(piece)) = socket::pinging(&mut sink, pieces.next()).await
            && sink.send(Message::binary(piece?)).await.is_ok()
        {}
        Ok(())
    };
    let listen = async {
        while let Some(Ok(message)) = stream.next().await {
            match message {
                // If the filter has gone, `show` is about to learn why.
                Message::Binary(bytes) => _ = to_filter.send(bytes).await,
                Message::Close(_) => break,
                Message::Text(_) | Message::Ping(_) | Message::Pong(_) => {}
            }
        }
    };
    tokio::select! {
        end = show => end,
        () = listen => Ok(()),
    }
}
