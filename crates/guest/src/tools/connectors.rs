//! The tools of connectors. The broker is their MCP client, and applies their policy; this only asks it.

use rowhouse_contract::proto::Fault;
use rowhouse_contract::sockets::{CONNECTOR_CALL_PATH, CONNECTOR_TOOLS_PATH};
use rowhouse_harness::{Offer, ToolOutput, ToolSpec};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::outside::{self, reply, text};
use crate::link::Link;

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

pub(super) async fn call(
    link: &Link,
    name: &str,
    arguments: Value,
    cancel: &CancellationToken,
) -> Result<ToolOutput, Fault> {
    outside::call(link, CONNECTOR_CALL_PATH, &json!({ "name": name, "arguments": arguments }), cancel).await
}

fn each<T>(list: &Value, convert: impl Fn(&Value) -> T) -> Vec<T> {
    list.as_array().into_iter().flatten().map(convert).collect()
}
