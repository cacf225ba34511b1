//! What all WebSockets share: bounds, signs of life, and a clean close.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::request::Parts;
use futures::{Sink, SinkExt, StreamExt};
use serde::Serialize;
use tokio::time::timeout;

use crate::problem::{Problem, Result};

/// One message from a client. The largest is a command.
const MESSAGE_BYTES: usize = 2 << 20;

/// Each socket allocates this much at once.
const READ_BUFFER_BYTES: usize = 16 << 10;

/// A ping after this much quiet keeps proxies from closing a socket, and fails if the client has gone.
pub(crate) const PING_INTERVAL: Duration = Duration::from_secs(5);

/// How long a client gets to take the last messages and answer the close.
const CLOSE_WAIT: Duration = Duration::from_secs(30);

pub(crate) struct Upgrade(pub(crate) WebSocketUpgrade);

impl<S: Send + Sync> FromRequestParts<S> for Upgrade {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let upgrade = WebSocketUpgrade::from_request_parts(parts, state).await.map_err(|refusal| {
            Problem::new(
                refusal.status(),
                "not_a_websocket",
                "This route is a WebSocket.",
                "Open it with a WebSocket client.",
            )
        })?;
        Ok(Self(
            upgrade
                .max_message_size(MESSAGE_BYTES)
                .max_frame_size(MESSAGE_BYTES)
                .read_buffer_size(READ_BUFFER_BYTES),
        ))
    }
}

pub(crate) fn json(value: &impl Serialize) -> Message {
    Message::text(serde_json::to_string(value).expect("our messages are plain data"))
}

/// Waits for `next`, and pings while it does. `None` if the client has gone.
pub(crate) async fn pinging<T>(
    client: &mut (impl Sink<Message> + Unpin),
    next: impl Future<Output = T>,
) -> Option<T> {
    let mut next = std::pin::pin!(next);
    loop {
        match timeout(PING_INTERVAL, &mut next).await {
            Ok(value) => return Some(value),
            Err(_) => client.send(Message::Ping(Default::default())).await.ok()?,
        }
    }
}

/// Reads on until the client closes too: hanging up with input unread would reset the connection,
/// and the client could lose what it was last sent.
pub(crate) async fn close(socket: WebSocket, last: Option<Message>) {
    let (mut sink, stream) = socket.split();
    let mut farewell = futures::stream::iter(last.into_iter().chain([Message::Close(None)]).map(Ok));
    let drained = stream.take_while(|message| std::future::ready(message.is_ok())).count();
    let _ = timeout(CLOSE_WAIT, futures::future::join(sink.send_all(&mut farewell), drained)).await;
}
