//! The `share` tool. The edge fetches the file, and knows nothing of the folder that a turn works in.

use rowhouse_contract::proto::Fault;
use rowhouse_harness::ToolOutput;
use serde_json::json;

use super::{Call, platform};

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let path = call.dispatcher.home.resolve(call.arguments.text("path"));
    if path.is_dir() {
        let cause = format!("{} is a folder.", path.display());
        return Err(Fault::new(cause, "Pack it into one file first, with a command such as tar or zip."));
    }
    platform::ask(&call, "share", json!({ "path": path.to_string_lossy() })).await
}
