//! A WebSocket whose handshake the broker has read. From a host that has a secret, each message is scrubbed.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{Sink, SinkExt, StreamExt, TryStream, TryStreamExt, future};
use http::header::{self, HeaderMap, HeaderValue};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use rowhouse_contract::text::head;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message, Utf8Bytes};

use super::pass::Pass;
use super::refusal::Refusal;
use super::tunnel::carry;
use super::{SCRUBBED_SOCKETS, Share};
use crate::scrub::Forms;
use crate::stream::Stream;

/// One message that has to be scrubbed, or that goes to such a host.
const MESSAGE_BYTES: usize = 4 << 20;
const READ_BYTES: usize = 16 << 10;

/// How long one direction goes on after the other has ended.
const PARTING_TIME: Duration = Duration::from_secs(10);

/// What a close frame has room for.
const REASON_BYTES: usize = 123;

pub(super) struct Upgrade {
    server: OnUpgrade,
    scrubbed: Option<Scrubbed>,
    _pass: Arc<Pass>,
}

/// What to take out of a socket's messages, and its place among the box's.
pub(super) struct Scrubbed {
    forms: Forms,
    _place: OwnedSemaphorePermit,
}

impl Scrubbed {
    pub(super) fn new(forms: Forms, share: &Share) -> Result<Self, Refusal> {
        let place = Arc::clone(&share.sockets).try_acquire_owned();
        Ok(Self { forms, _place: place.map_err(|_| Refusal::too_many_sockets(SCRUBBED_SOCKETS))? })
    }
}

pub(super) fn is_marked(headers: &HeaderMap) -> bool {
    headers
        .get(header::UPGRADE)
        .is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

pub(super) fn mark(headers: &mut HeaderMap) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
}

impl Upgrade {
    /// Of a response with status 101.
    pub(super) fn of(
        response: &mut http::Response<Incoming>,
        was_asked_for: bool,
        scrubbed: Option<Scrubbed>,
        pass: &Arc<Pass>,
    ) -> Result<Self, Refusal> {
        if !was_asked_for || !is_marked(response.headers()) {
            return Err(Refusal::bad_reply(&pass.target, "switched to a protocol that was not asked for"));
        }
        Ok(Self { server: hyper::upgrade::on(response), scrubbed, _pass: Arc::clone(pass) })
    }

    pub(super) async fn relay(self, client: Stream) -> Option<()> {
        let server = Stream::new(TokioIo::new(self.server.await.ok()?));
        match &self.scrubbed {
            Some(Scrubbed { forms, .. }) => carry_scrubbed(client, server, forms).await,
            None => carry(client, server).await,
        }
        Some(())
    }
}

async fn carry_scrubbed(client: Stream, server: Stream, forms: &Forms) {
    // No extension was offered, so the library ends the connection at a compressed frame.
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BYTES)
        .max_frame_size(Some(MESSAGE_BYTES))
        .max_message_size(Some(MESSAGE_BYTES))
        .max_write_buffer_size(2 * MESSAGE_BYTES);
    let (to_box, from_box) =
        WebSocketStream::from_raw_socket(client, Role::Server, Some(config)).await.split();
    let (to_server, from_server) =
        WebSocketStream::from_raw_socket(server, Role::Client, Some(config)).await.split();
    let out = pass_on(from_box.try_filter(|message| future::ready(!message.is_pong())), to_server);
    let back = pass_on(from_server.try_filter_map(|message| future::ok(scrub(message, forms))), to_box);
    let (out, back) = (pin!(out), pin!(back));
    // A side that takes no more may have sent messages that are still to be read.
    if let (Ok(()), other_way) = future::select(out, back).await.factor_first() {
        _ = timeout(PARTING_TIME, other_way).await;
    }
}

/// Until `from` ends or `to` takes no more. It fails only if `from` does, and has delivered all before that, which
/// `forward` would leave in its buffer.
async fn pass_on(
    mut from: impl TryStream<Ok = Message, Error = Error> + Unpin,
    mut to: impl Sink<Message> + Unpin,
) -> Result<(), Error> {
    while let Some(message) = from.try_next().await? {
        if to.send(message).await.is_err() {
            break;
        }
    }
    Ok(())
}

/// The library has answered pings itself.
fn scrub(message: Message, forms: &Forms) -> Option<Message> {
    let text = |text: Utf8Bytes| Utf8Bytes::try_from(forms.scrub(text.into())).ok();
    Some(match message {
        Message::Text(message) => Message::Text(text(message)?),
        Message::Binary(message) => Message::Binary(forms.scrub(message)),
        Message::Close(None) => Message::Close(None),
        Message::Close(Some(CloseFrame { code, reason })) => {
            Message::Close(Some(CloseFrame { code, reason: head(&text(reason)?, REASON_BYTES).into() }))
        }
        Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use tokio::io::duplex;

    use super::*;
    use crate::scrub::spellings;

    #[tokio::test]
    async fn a_server_that_hangs_up_is_heard_to_the_end() {
        for box_speaks in [false, true] {
            let ((near_box, in_box), (near_server, in_server)) = (duplex(READ_BYTES), duplex(READ_BYTES));
            let mut client = WebSocketStream::from_raw_socket(in_box, Role::Client, None).await;
            let mut server = WebSocketStream::from_raw_socket(in_server, Role::Server, None).await;
            for text in ["first", "sk-secret", "last"] {
                server.send(Message::text(text)).await.unwrap();
            }
            drop(server);
            if box_speaks {
                client.send(Message::text("too late")).await.unwrap();
            }

            let forms = Forms::new(&spellings("sk-secret", "STAND-IN"));
            carry_scrubbed(Stream::new(near_box), Stream::new(near_server), &forms).await;
            let heard: Vec<_> = client.filter_map(async |message| message.ok()).collect().await;
            assert_eq!(heard, ["first", "STAND-IN", "last"].map(Message::text), "box speaks: {box_speaks}");
        }
    }
}
