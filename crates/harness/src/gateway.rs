//! One HTTP call to the model gateway, over the box's link.
//!
//! There is no time limit here. The gateway sets them, and closes the connection when one runs out.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HOST, RETRY_AFTER};
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use rowhouse_contract::sockets::{GATEWAY_ANTHROPIC_PATH, GATEWAY_OPENAI_PATH, GATEWAY_PRIORITY_HEADER};
use rowhouse_contract::wire::Address;
use rowhouse_llm::{REFUSAL_BYTES, Refusal, Reply, ReplyError, ReplyReader, Wire};
use tokio_util::task::AbortOnDropHandle;

use crate::outbox::Outbox;

pub(crate) enum Failure {
    /// No response came, as happens while the broker restarts.
    NoBroker,
    Refused {
        refusal: Refusal,
        retry_after: Option<Duration>,
    },
    Reply(ReplyError),
}

/// Dropping the call closes its connection, which is what makes the provider stop writing.
pub(crate) async fn call(
    link: &Address,
    wire: Wire,
    body: String,
    is_background: bool,
    outbox: &Outbox,
) -> Result<Reply, Failure> {
    let reader = ReplyReader::new(wire, body.len());
    let (response, _connection) = send(link, wire, body, is_background).await.ok_or(Failure::NoBroker)?;
    if !response.status().is_success() {
        return Err(read_refusal(response).await);
    }
    read_reply(response.into_body(), reader, outbox).await.map_err(Failure::Reply)
}

async fn send(
    link: &Address,
    wire: Wire,
    body: String,
    is_background: bool,
) -> Option<(Response<Incoming>, AbortOnDropHandle<hyper::Result<()>>)> {
    let path = match wire {
        Wire::OpenAi => GATEWAY_OPENAI_PATH,
        Wire::Anthropic => GATEWAY_ANTHROPIC_PATH,
    };
    let request = Request::post(path).header(HOST, "rowhouse").header(CONTENT_TYPE, "application/json");
    let request = if is_background { request.header(GATEWAY_PRIORITY_HEADER, "background") } else { request };
    let request = request.body(Full::new(Bytes::from(body))).ok()?;
    let socket = link.connect().await.ok()?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await.ok()?;
    let connection = AbortOnDropHandle::new(tokio::spawn(connection));
    Some((sender.send_request(request).await.ok()?, connection))
}

async fn read_refusal(response: Response<Incoming>) -> Failure {
    let (head, body) = response.into_parts();
    // The gateway turns a date into seconds.
    let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let body =
        Limited::new(body, REFUSAL_BYTES).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    Failure::Refused {
        refusal: Refusal::new(head.status.as_u16(), &body),
        retry_after: seconds.map(Duration::from_secs),
    }
}

async fn read_reply(
    mut body: Incoming,
    mut reader: ReplyReader,
    outbox: &Outbox,
) -> Result<Reply, ReplyError> {
    let mut broke = false;
    while !reader.has_ended() && !broke {
        match body.frame().await {
            Some(Ok(frame)) => outbox.deltas(reader.push(&frame.into_data().unwrap_or_default())?).await,
            Some(Err(_)) => broke = true,
            None => break,
        }
    }
    match reader.finish() {
        Ok((reply, deltas)) => {
            outbox.deltas(deltas).await;
            Ok(reply)
        }
        Err(ReplyError::Empty) if broke => Err(ReplyError::Cut),
        Err(error) => Err(error),
    }
}
