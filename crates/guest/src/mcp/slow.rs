//! A reply that is long in coming. Proxies and HTTP clients give up on one whose head takes minutes, as it
//! would for a build or for a call that waits for an approval.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use rowhouse_contract::proto::McpBody;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use super::Reply;

const EVENTS: &str = "text/event-stream";

/// Gives a quick reply as it is. A slow one becomes a stream of events, with comments until it is there.
pub(super) async fn kept_alive(
    silence: Duration,
    reply: impl Future<Output = Reply> + Send + 'static,
) -> Reply {
    let mut reply = reply.boxed();
    if let Ok(reply) = timeout(silence, &mut reply).await {
        return reply;
    }
    let (pieces, queue) = mpsc::channel(1);
    tokio::spawn(async move {
        tokio::select! {
            () = pieces.closed() => {}
            _ = as_events(silence, reply, &pieces) => {}
        }
    });
    let frames = ReceiverStream::new(queue).map(|piece| Ok::<_, Infallible>(Frame::data(piece)));
    let mut events = Response::new(BodyExt::boxed(StreamBody::new(frames)));
    events.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(EVENTS));
    events
}

async fn as_events(
    silence: Duration,
    mut reply: impl Future<Output = Reply> + Unpin,
    pieces: &mpsc::Sender<Bytes>,
) -> Option<()> {
    let send = |piece: Bytes| pieces.send(piece).map(Result::ok);
    let reply = loop {
        send(":\n\n".into()).await?;
        if let Ok(reply) = timeout(silence, &mut reply).await {
            break reply;
        }
    };
    // rmcp writes JSON on one line.
    let (before, after) = if body_of(&reply) == McpBody::Events { ("", "") } else { ("data: ", "\n\n") };
    let mut body = reply.into_body().into_data_stream();
    send(before.into()).await?;
    while let Some(Ok(piece)) = body.next().await {
        send(piece).await?;
    }
    send(after.into()).await
}

pub(super) fn body_of(reply: &Reply) -> McpBody {
    match reply.headers().get(CONTENT_TYPE).map(HeaderValue::to_str) {
        Some(Ok("application/json")) => McpBody::Json,
        Some(Ok(EVENTS)) => McpBody::Events,
        _ => McpBody::Text,
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::Full;

    use super::*;

    #[tokio::test]
    async fn a_slow_reply_is_never_silent_and_ends_as_an_event() {
        let (finish, finished) = tokio::sync::oneshot::channel();
        let reply = kept_alive(Duration::from_millis(1), async move {
            let json = BodyExt::boxed(Full::<Bytes>::new(finished.await.unwrap()));
            Response::builder().header(CONTENT_TYPE, "application/json").body(json).unwrap()
        });
        let reply = reply.await;
        assert_eq!(body_of(&reply), McpBody::Events);
        let mut body = reply.into_body();
        for _ in 0..3 {
            assert_eq!(body.frame().await.unwrap().unwrap().into_data().unwrap(), ":\n\n");
        }
        finish.send("{}".into()).unwrap();
        let rest = body.collect().await.unwrap().to_bytes();
        assert_eq!(String::from_utf8_lossy(&rest).trim_start_matches(":\n\n"), "data: {}\n\n");
    }
}
