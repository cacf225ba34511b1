//! The tools of connectors. The broker is their MCP client, and applies their policy; this only asks it.

use http::Response;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use rowhouse_contract::limits::GUEST_MESSAGE_BYTES;
use rowhouse_contract::proto::Fault;
use rowhouse_contract::sockets::{CONNECTOR_CALL_PATH, CONNECTOR_TOOLS_PATH};
use rowhouse_harness::{Offer, ToolOutput, ToolSpec};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::link::{Connection, Link};

pub(super) async fn offer(link: &Link) -> Offer {
    let Some(listing) = reply(link.get(CONNECTOR_TOOLS_PATH)).await else {
        let failure =
            "The broker does not answer, so this turn has no connectors. Send another message to try again.";
        return Offer { failures: vec![failure.to_owned()], ..Offer::default() };
    };
    let spec = |tool: &Value| ToolSpec {
        name: text(&tool["name"]),
        description: text(&tool["description"]),
        parameters: tool["parameters"].clone(),
    };
    Offer {
        specs: each(&listing["tools"], spec),
        failures: each(&listing["failures"], text),
        remarks: each(&listing["remarks"], text),
    }
}

/// A call is never sent again, as it may have run.
pub(super) async fn call(
    link: &Link,
    name: &str,
    arguments: Value,
    cancel: &CancellationToken,
) -> Result<ToolOutput, Fault> {
    let unknown =
        |cause| Fault::new(cause, "The tool may or may not have run: check before you call it again.");
    let body = json!({ "name": name, "arguments": arguments });
    let outcome = cancel.run_until_cancelled(reply(link.post(CONNECTOR_CALL_PATH, &body))).await;
    let outcome = outcome.ok_or_else(|| unknown("The call was cancelled."))?;
    let outcome = outcome.ok_or_else(|| unknown("The broker did not answer the call."))?;
    Ok(ToolOutput {
        text: text(&outcome["text"]),
        is_error: outcome["is_error"] != false,
        attachments: Vec::new(),
    })
}

async fn reply(
    call: impl Future<Output = std::io::Result<(Response<Incoming>, Connection)>>,
) -> Option<Value> {
    let (response, _connection) = call.await.ok()?;
    let body = Limited::new(response.into_body(), GUEST_MESSAGE_BYTES).collect().await.ok()?;
    serde_json::from_slice(&body.to_bytes()).ok()
}

fn each<T>(list: &Value, convert: impl Fn(&Value) -> T) -> Vec<T> {
    list.as_array().into_iter().flatten().map(convert).collect()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
