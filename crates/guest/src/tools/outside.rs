//! Calling a tool that runs outside the box, through the broker.

use http::Response;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use rowhouse_contract::json;
use rowhouse_contract::limits::GUEST_MESSAGE_BYTES;
use rowhouse_contract::proto::Fault;
use rowhouse_harness::ToolOutput;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::link::{Connection, Link};

/// A call is never sent again, as it may have run.
pub(super) async fn call(
    link: &Link,
    path: &str,
    body: &Value,
    cancel: &CancellationToken,
) -> Result<ToolOutput, Fault> {
    let unknown =
        |cause| Fault::new(cause, "The tool may or may not have run: check before you call it again.");
    let outcome = cancel.run_until_cancelled(reply(link.post(path, body))).await;
    let outcome = outcome.ok_or_else(|| unknown("The call was cancelled."))?;
    let outcome = outcome.ok_or_else(|| unknown("The broker did not answer the call."))?;
    Ok(ToolOutput {
        text: text(&outcome["text"]),
        is_error: outcome["is_error"] != false,
        attachments: Vec::new(),
    })
}

pub(super) async fn reply(
    call: impl Future<Output = std::io::Result<(Response<Incoming>, Connection)>>,
) -> Option<Value> {
    let (response, _connection) = call.await.ok()?;
    let body = Limited::new(response.into_body(), GUEST_MESSAGE_BYTES).collect().await.ok()?;
    json::from_slice(&body.to_bytes()).ok()
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
