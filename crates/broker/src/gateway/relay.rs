//! A provider's response on its way to the box. None of its headers pass, as they name the account.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::StatusCode;
use http::header::RETRY_AFTER;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use rowhouse_llm::{REFUSAL_BYTES, Refusal};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::bill::Bill;
use super::queue::Place;
use crate::provider;
use crate::reply::{BrokeOff, JSON, Response, full, respond};

/// How long in all a call that holds a provider's slot may keep it waiting, by not reading its reply.
const DAWDLING: Duration = Duration::from_secs(60);

type Chunk = Result<Bytes, BrokeOff>;

/// Passes each chunk on as it comes. If the box hangs up, this is dropped, and the provider's call with it.
pub(super) fn stream(mut response: provider::Response, mut bill: Bill, place: Option<Place>) -> Response {
    let content_type = if response.is_event_stream() { "text/event-stream" } else { JSON };
    let chunks = async_stream::try_stream! {
        while let Some(chunk) = response.chunk().await? {
            bill.count(&chunk);
            yield chunk;
        }
        bill.close();
    };
    let chunks = match place {
        Some(place) => holding(place, chunks, DAWDLING).boxed(),
        None => chunks.boxed(),
    };
    let frames = chunks.then(|chunk: Chunk| async {
        if chunk.is_err() {
            // An error makes hyper close the connection at once. This lets it write what it holds.
            tokio::task::yield_now().await;
        }
        chunk.map(Frame::data)
    });
    respond(StatusCode::OK, content_type, StreamBody::new(frames).boxed_unsync())
}

/// Keeps `slot` until `chunks` end. They are read in a task, as nothing polls a body that its box does not read.
fn holding(
    slot: impl Send + 'static,
    chunks: impl Stream<Item = Chunk> + Send + 'static,
    mut patience: Duration,
) -> impl Stream<Item = Chunk> {
    let (sender, mut receiver) = mpsc::channel(1);
    let reading = AbortOnDropHandle::new(tokio::spawn(async move {
        let (_slot, mut chunks) = (slot, pin!(chunks));
        while let Some(chunk) = chunks.next().await {
            let offered = Instant::now();
            timeout(patience, sender.send(chunk?)).await.map_err(|_| BrokeOff)?.map_err(|_| BrokeOff)?;
            patience = patience.saturating_sub(offered.elapsed());
        }
        Ok::<_, BrokeOff>(())
    }));
    async_stream::try_stream! {
        while let Some(chunk) = receiver.recv().await {
            yield chunk;
        }
        reading.await.map_err(|_| BrokeOff)??;
    }
}

/// A call that only counts tokens has no bill.
pub(super) async fn refusal(response: provider::Response, bill: Option<Bill>) -> Response {
    let (status, retry_after) = (response.status(), response.retry_after());
    let body = response.short_body(REFUSAL_BYTES).await;
    // That one error comes after the model has done all the work that it was allowed.
    if !Refusal::new(status.as_u16(), &body).is_output_limit()
        && let Some(bill) = bill
    {
        bill.void();
    }
    let mut refusal = respond(status, JSON, full(body));
    refusal.headers_mut().extend(retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
    refusal
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_box_that_does_not_read_loses_its_slot() {
        let (slot, released) = oneshot::channel::<()>();
        let endless = futures::stream::repeat_with(|| Ok(Bytes::from("word")));
        let body = holding(slot, endless, Duration::from_millis(10));
        released.await.unwrap_err();
        assert!(matches!(body.collect::<Vec<_>>().await[..], [Ok(_), Err(BrokeOff)]));
    }
}
