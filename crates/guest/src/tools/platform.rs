//! The tools that run at the edge, which also applies their policy.

use rowhouse_contract::proto::Fault;
use rowhouse_contract::sockets::PLATFORM_CALL_PATH;
use rowhouse_harness::ToolOutput;
use serde_json::{Value, json};

use super::{Call, outside};

pub(super) async fn run(call: Call, name: &str) -> Result<ToolOutput, Fault> {
    ask(&call, name, call.arguments.all().clone().into()).await
}

/// For a tool that does a part of its work in the box.
pub(super) async fn ask(call: &Call, name: &str, arguments: Value) -> Result<ToolOutput, Fault> {
    let body = json!({ "name": name, "arguments": arguments, "conversation": call.dispatcher.conversation });
    outside::call(&call.dispatcher.settings.link, PLATFORM_CALL_PATH, &body, &call.cancel).await
}
