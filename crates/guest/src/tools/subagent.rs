//! The dispatcher's part of the `subagent` tool. A call that gets this far has sound arguments and its permit, so
//! the task goes back to the harness, which has the model to work on it.

use rowhouse_contract::proto::Fault;
use rowhouse_harness::ToolOutput;

use super::{CONTENT_BYTES, Call, success};

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    match call.arguments.text("task").trim() {
        "" => Err(Fault::new("The task is empty.", "Say what to do, and what to report.")),
        task if task.len() > CONTENT_BYTES => {
            Err(Fault::new("The task is too long.", "Put the details in a file, and name that."))
        }
        task => Ok(success(task)),
    }
}
