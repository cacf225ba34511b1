//! One HTTP call to the model gateway, over the box's link.
//!
//! There is no time limit here. The gateway sets them, and closes the connection when one runs out.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HOST, RETRY_AFTER};
use http::request::Builder;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use rowhouse_contract::proto::Model;
use rowhouse_contract::sockets::{
    GATEWAY_ANTHROPIC_PATH, GATEWAY_MODEL_HEADER, GATEWAY_OPENAI_PATH, GATEWAY_PRIORITY_HEADER,
    GATEWAY_QUEUE_HEADER, GATEWAY_RESPONSES_PATH,
};
use rowhouse_contract::trace;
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
    Reply {
        error: ReplyError,
        /// The model had written something.
        has_begun: bool,
    },
}

/// Dropping the call closes its connection, which is what makes the provider stop writing.
pub(crate) async fn call(
    link: &Address,
    model: &Model,
    wire: Wire,
    body: String,
    is_background: bool,
    outbox: &Outbox,
) -> Result<Reply, Failure> {
    let head = || head(model, wire, is_background);
    let (reader, body) = (ReplyReader::new(wire, body.len()), Bytes::from(body));
    let mut sent = send(link, head().header(GATEWAY_QUEUE_HEADER, "tell"), body.clone()).await;
    if let Some(ahead) = sent.as_ref().and_then(|(response, _)| number(response, GATEWAY_QUEUE_HEADER)) {
        let calls = if ahead == 1 { "1 call is".to_owned() } else { format!("{ahead} calls are") };
        outbox.notice(format!("Waiting for the model `{}`: {calls} ahead of this one.", model.name)).await;
        sent = send(link, head(), body).await;
    }
    let (response, _connection) = sent.ok_or(Failure::NoBroker)?;
    if !response.status().is_success() {
        return Err(read_refusal(response).await);
    }
    read_reply(response.into_body(), reader, outbox).await
}

fn head(model: &Model, wire: Wire, is_background: bool) -> Builder {
    let path = match wire {
        Wire::OpenAi => GATEWAY_OPENAI_PATH,
        Wire::Anthropic => GATEWAY_ANTHROPIC_PATH,
        Wire::Responses => GATEWAY_RESPONSES_PATH,
    };
    let request = Request::post(path).header(HOST, "rowhouse").header(CONTENT_TYPE, "application/json");
    let request = if is_background { request.header(GATEWAY_PRIORITY_HEADER, "background") } else { request };
    let request = trace::header().into_iter().fold(request, |it, value| it.header(trace::HEADER, value));
    request.header(GATEWAY_MODEL_HEADER, &model.id)
}

async fn send(
    link: &Address,
    head: Builder,
    body: Bytes,
) -> Option<(Response<Incoming>, AbortOnDropHandle<hyper::Result<()>>)> {
    let request = head.body(Full::new(body)).ok()?;
    let socket = link.connect().await.ok()?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await.ok()?;
    let connection = AbortOnDropHandle::new(tokio::spawn(connection));
    Some((sender.send_request(request).await.ok()?, connection))
}

fn number(response: &Response<Incoming>, header: &str) -> Option<u64> {
    response.headers().get(header)?.to_str().ok()?.parse().ok()
}

async fn read_refusal(response: Response<Incoming>) -> Failure {
    // The gateway turns a date into seconds.
    let seconds = number(&response, RETRY_AFTER.as_str());
    let (head, body) = response.into_parts();
    let body =
        Limited::new(body, REFUSAL_BYTES).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    Failure::Refused {
        refusal: Refusal::new(head.status.as_u16(), &body),
        retry_after: seconds.map(Duration::from_secs),
    }
}

async fn read_reply(mut body: Incoming, mut reader: ReplyReader, outbox: &Outbox) -> Result<Reply, Failure> {
    let mut broke = false;
    while !reader.has_ended() && !broke {
        match body.frame().await {
            Some(Ok(frame)) => match reader.push(&frame.into_data().unwrap_or_default()) {
                Ok(deltas) => outbox.deltas(deltas).await,
                Err(error) => return Err(Failure::Reply { error, has_begun: reader.has_begun() }),
            },
            Some(Err(_)) => broke = true,
            None => break,
        }
    }
    let has_begun = reader.has_begun();
    match reader.finish() {
        Ok((reply, deltas)) => {
            outbox.deltas(deltas).await;
            Ok(reply)
        }
        Err(ReplyError::Empty) if broke => Err(Failure::Reply { error: ReplyError::Cut, has_begun }),
        Err(error) => Err(Failure::Reply { error, has_begun }),
    }
}
