//! The `browser` tool.

use rowhouse_contract::proto::Fault;

use super::Dispatcher;
use super::catalog::{Tool, required};

pub(super) const TOOL: Tool = Tool {
    name: "browser",
    description: "Use a web browser.",
    parameters: &[required("action", "open")],
    example: r#"{"action": "open"}"#,
    run: |_| Box::pin(async { Err(missing()) }),
};

pub(super) fn check_programs(_: &Dispatcher) -> Result<(), Fault> {
    Err(missing())
}

fn missing() -> Fault {
    Fault::new("This box has no Chromium.", "An admin can give the agent an image that has one.")
}
